use std::collections::HashMap;
use std::time::Duration;

use super::clock::MonotonicTime;

/// A notification that takes longer is treated as another client's, which only costs a version check.
const ID_LIFETIME: Duration = Duration::from_secs(30);
/// Amortizes the removal of expired IDs.
const WRITES_PER_SWEEP: usize = 128;

/// The IDs of a replica's own writes whose notifications have not arrived.
#[derive(Default)]
pub struct PendingWriteIds {
    send_times: HashMap<String, MonotonicTime>,
    write_count: usize,
}

impl PendingWriteIds {
    pub fn insert_id(&mut self, id: &str, now: MonotonicTime) {
        self.write_count += 1;
        if self.write_count.is_multiple_of(WRITES_PER_SWEEP) {
            self.send_times.retain(|_, sent| now - *sent < ID_LIFETIME);
        }
        self.send_times.insert(id.into(), now);
    }

    /// Removes `id`, and returns whether it was pending.
    pub fn take_id(&mut self, id: &str, now: MonotonicTime) -> bool {
        self.send_times.remove(id).is_some_and(|sent| now - sent < ID_LIFETIME)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: MonotonicTime = MonotonicTime::ZERO;

    #[test]
    fn an_id_is_pending_until_it_is_taken_or_expires() {
        let mut ids = PendingWriteIds::default();
        ["a", "b"].iter().for_each(|id| ids.insert_id(id, START));
        assert!(ids.take_id("a", START));
        assert!(!ids.take_id("a", START));
        assert!(!ids.take_id("b", START + ID_LIFETIME));
    }

    #[test]
    fn ids_whose_notification_was_lost_are_removed() {
        let mut ids = PendingWriteIds::default();
        (0..10_000).for_each(|second| ids.insert_id(&second.to_string(), START + Duration::from_secs(second)));
        assert!(ids.send_times.len() <= 30 + WRITES_PER_SWEEP);
    }
}
