//! Runs several replicas' state machines against writers, over a network that loses, duplicates and reorders messages.
//!
//! `ACOR_SCHEDULES` sets the number of seeds.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;
use crate::replica::pending_writes::PendingWriteIds;

const REPLICAS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(2);
const FAULTS_END: MonotonicTime = MonotonicTime::ZERO.saturating_add(Duration::from_secs(40));
const WRITES_END: MonotonicTime = MonotonicTime::ZERO.saturating_add(Duration::from_secs(45));
const END: MonotonicTime = MonotonicTime::ZERO.saturating_add(Duration::from_secs(60));

/// A dictionary's content, or `None` once it is deleted. There are few, so that old ones recur.
type Content = Option<u8>;

#[derive(Clone)]
enum Event {
    Read,
    StartWrite { is_own: bool },
    Commit { id: String, is_own: bool },
    OwnWriteEnds { id: String, is_acknowledged: bool, commit: Option<usize> },
    Notification { id: String },
    Wake,
    SyncArrives,
    VersionMismatch,
    SyncEnds { outcome: SyncOutcome, content: Content },
}

struct Replica {
    freshness: Freshness,
    pending_writes: PendingWriteIds,
    config: ReplicaConfig,
    local_content: Content,
    /// Each with the earliest commit that it may see.
    misses: Vec<(Miss, usize)>,
    /// The earliest commit that reads may see, because of an own write.
    min_commit: usize,
    /// When a notification arrived, and the last commit by then.
    notifications: Vec<(MonotonicTime, usize)>,
    next_wake: MonotonicTime,
}

struct Simulation {
    random: Rng,
    now: MonotonicTime,
    events: BTreeMap<(MonotonicTime, usize), (usize, Event)>,
    scheduled: usize,
    commits: Vec<(MonotonicTime, Content)>,
    replicas: Vec<Replica>,
    served: usize,
    failed: usize,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let (mut random, now) = (Rng::with_seed(seed), MonotonicTime::ZERO + Duration::from_millis(1));
        let replica = |_| {
            let staleness = Duration::from_millis(random.choice([0, 300, 5000, 30_000]).unwrap());
            let config = ReplicaConfig::default().max_staleness(staleness);
            let (pending_writes, misses, notifications, next_wake) = Default::default();
            let freshness = Freshness::new(config, now);
            Replica {
                freshness,
                pending_writes,
                config,
                local_content: Some(0),
                misses,
                min_commit: 0,
                notifications,
                next_wake,
            }
        };
        let replicas = (0..REPLICAS).map(replica).collect();
        let commits = vec![(MonotonicTime::ZERO, Some(0))];
        let mut simulation =
            Self { random, now, events: BTreeMap::new(), scheduled: 0, commits, replicas, served: 0, failed: 0 };
        for replica_index in 0..REPLICAS {
            for (count, until) in [(300, END), (12, WRITES_END)] {
                for _ in 0..count {
                    let event =
                        if until == END { Event::Read } else { Event::StartWrite { is_own: simulation.random.bool() } };
                    let delay = (until - MonotonicTime::ZERO).mul_f64(simulation.random.f64());
                    simulation.schedule_event(delay, replica_index, event);
                }
            }
            simulation.schedule_event(Duration::ZERO, replica_index, Event::Wake);
        }
        simulation
    }

    fn schedule_event(&mut self, delay: Duration, replica_index: usize, event: Event) {
        self.scheduled += 1;
        self.events.insert((self.now + delay, self.scheduled), (replica_index, event));
    }

    fn draw_fault(&mut self) -> bool {
        self.now < FAULTS_END && self.random.u8(..4) == 0
    }

    fn draw_latency(&mut self) -> Duration {
        let max_milliseconds = if self.draw_fault() { 3000 } else { 5 };
        Duration::from_micros(self.random.u64(..max_milliseconds * 1000))
    }

    fn send_message(&mut self, replica_index: usize, event: Event) {
        let latency = self.draw_latency();
        self.schedule_event(latency, replica_index, event);
    }

    fn run(&mut self) {
        while let Some(((time, _), (replica_index, event))) =
            self.events.pop_first().filter(|((time, _), _)| *time < END)
        {
            self.now = time.max(self.now + Duration::from_nanos(1));
            self.handle_event(replica_index, event);
            self.drive_replica(replica_index);
        }
        for replica in &self.replicas {
            let valid_content = replica.local_content.filter(|_| !replica.freshness.has_failed_reload());
            assert_eq!(valid_content, self.commits.last().unwrap().1, "it converges");
            assert!(
                replica.misses.iter().all(|(miss, _)| END - miss.arrived.min(END) < TIMEOUT),
                "no read waits for ever"
            );
        }
    }

    fn handle_event(&mut self, replica_index: usize, event: Event) {
        let (now, replica) = (self.now, &mut self.replicas[replica_index]);
        match event {
            Event::Read if now < replica.freshness.get_valid_until() => {
                let min_commit = replica.min_commit;
                self.serve_read(replica_index, now, min_commit);
            }
            Event::Read => replica.misses.push((replica.freshness.create_miss(now), replica.min_commit)),
            Event::StartWrite { is_own } => {
                let id = format!("{now:?}");
                if is_own {
                    replica.pending_writes.insert_id(&id, now);
                }
                if is_own && self.draw_fault() {
                    self.send_message(
                        replica_index,
                        Event::OwnWriteEnds { id: id.clone(), is_acknowledged: false, commit: None },
                    );
                    return self.send_message(replica_index, Event::Commit { id, is_own: false });
                }
                self.send_message(replica_index, Event::Commit { id, is_own });
            }
            Event::Commit { id, is_own } => self.commit(replica_index, id, is_own),
            Event::OwnWriteEnds { id, is_acknowledged, commit } => {
                if !is_acknowledged {
                    replica.pending_writes.take_id(&id, now);
                }
                replica.freshness.record_own_write(now);
                replica.min_commit = replica.min_commit.max(commit.unwrap_or(0));
            }
            Event::Notification { id } if !replica.pending_writes.take_id(&id, now) => {
                replica.freshness.invalidate(now);
                replica.notifications.push((now, self.commits.len() - 1));
            }
            Event::Notification { .. } | Event::Wake => {}
            Event::SyncArrives => self.reply_to_sync(replica_index),
            Event::VersionMismatch => replica.freshness.record_version_mismatch(now),
            Event::SyncEnds { outcome, content } => {
                if outcome == SyncOutcome::Validated {
                    replica.local_content = content;
                }
                replica.freshness.finish_sync(outcome, now, Duration::from_millis(100));
            }
        }
    }

    fn commit(&mut self, writer: usize, id: String, is_own: bool) {
        let content = (!self.draw_fault() || self.random.bool()).then(|| self.random.u8(..5));
        self.commits.push((self.now, content));
        for replica_index in 0..REPLICAS {
            let copies = if self.draw_fault() { self.random.choice([0, 0, 2]).unwrap() } else { 1 };
            (0..copies).for_each(|_| self.send_message(replica_index, Event::Notification { id: id.clone() }));
        }
        if is_own {
            let is_acknowledged = !self.draw_fault();
            self.send_message(
                writer,
                Event::OwnWriteEnds { id, is_acknowledged, commit: Some(self.commits.len() - 1) },
            );
        }
    }

    fn reply_to_sync(&mut self, replica_index: usize) {
        let (content, mut delay) = (self.commits.last().unwrap().1, self.draw_latency());
        let mut outcome = if content.is_some() { SyncOutcome::Validated } else { SyncOutcome::ReloadFailed };
        if self.draw_fault() {
            (outcome, delay) = (SyncOutcome::PollFailed, TIMEOUT);
        } else if content != self.replicas[replica_index].local_content && self.random.bool() {
            self.schedule_event(delay, replica_index, Event::VersionMismatch);
            delay += self.draw_latency();
            outcome = if self.draw_fault() { SyncOutcome::ReloadFailed } else { outcome };
        }
        self.schedule_event(delay, replica_index, Event::SyncEnds { outcome, content });
    }

    /// What the tokio driver and the waiting readers do after an event.
    fn drive_replica(&mut self, replica_index: usize) {
        for (miss, min_commit) in std::mem::take(&mut self.replicas[replica_index].misses) {
            match self.replicas[replica_index].freshness.resolve_miss(miss) {
                MissAction::Serve => self.serve_read(replica_index, miss.arrived, min_commit),
                MissAction::Fail => self.failed += 1,
                MissAction::Wait => self.replicas[replica_index].misses.push((miss, min_commit)),
            }
        }
        let replica = &mut self.replicas[replica_index];
        if replica.freshness.in_flight.is_none() {
            match replica.freshness.next_action(self.now) {
                DriverAction::Sync => self.send_message(replica_index, Event::SyncArrives),
                DriverAction::WaitUntil(time) if time != std::mem::replace(&mut replica.next_wake, time) => {
                    self.schedule_event(time - self.now, replica_index, Event::Wake);
                }
                DriverAction::WaitUntil(_) => {}
            }
        }
    }

    /// Checks the guarantee: the result comes from a version that the server had recently enough.
    fn serve_read(&mut self, replica_index: usize, arrived: MonotonicTime, own_commit: usize) {
        let Replica { config, local_content, notifications, .. } = &self.replicas[replica_index];
        let recent = self.commits.partition_point(|&(time, _)| time + config.max_staleness <= arrived).max(1) - 1;
        let notified = notifications
            .iter()
            .rfind(|&&(time, _)| time + config.poll_interval <= arrived)
            .map_or(0, |notification| notification.1);
        let allowed = &self.commits[recent.max(notified).max(own_commit)..];
        assert!(
            local_content.is_some() && allowed.iter().any(|(_, content)| content == local_content),
            "stale at {arrived:?}"
        );
        self.served += 1;
    }
}

#[test]
fn no_schedule_violates_the_freshness_guarantee() {
    let schedules = std::env::var("ACOR_SCHEDULES").map_or(2000, |count| count.parse().unwrap());
    let (mut served, mut failed) = (0, 0);
    for seed in 0..schedules {
        let mut simulation = Simulation::new(seed);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| simulation.run()));
        assert!(outcome.is_ok(), "seed {seed}");
        (served, failed) = (served + simulation.served, failed + simulation.failed);
    }
    println!("{schedules} schedules: {served} reads served, {failed} failed");
    assert!(served > failed && failed > 0);
}
