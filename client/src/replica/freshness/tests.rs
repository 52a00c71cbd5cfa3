use super::*;

const BACKOFF: Duration = Duration::from_millis(100);

fn time_at(milliseconds: u64) -> MonotonicTime {
    MonotonicTime::ZERO + Duration::from_millis(milliseconds)
}

/// Validated at 1,000 ms, with a poll interval of 1 s and a maximum staleness of 30 s.
fn create_freshness() -> Freshness {
    Freshness::new(ReplicaConfig::default(), time_at(1000))
}

fn run_sync(freshness: &mut Freshness, sent: u64, ended: u64, outcome: SyncOutcome) {
    assert_eq!(freshness.next_action(time_at(sent)), DriverAction::Sync);
    freshness.finish_sync(outcome, time_at(ended), BACKOFF);
}

#[test]
fn validity_runs_from_when_the_request_was_sent() {
    let mut freshness = create_freshness();
    assert_eq!(freshness.next_action(time_at(1500)), DriverAction::WaitUntil(time_at(2000)));
    run_sync(&mut freshness, 2000, 9000, SyncOutcome::Validated);
    assert_eq!(freshness.get_valid_until(), time_at(32_000));
}

#[test]
fn a_failed_poll_keeps_validity_and_a_failed_reload_ends_it() {
    let mut freshness = create_freshness();
    run_sync(&mut freshness, 2000, 2001, SyncOutcome::PollFailed);
    assert_eq!(freshness.get_valid_until(), time_at(31_000));
    assert_eq!(freshness.next_action(time_at(2002)), DriverAction::WaitUntil(time_at(2101)));
    run_sync(&mut freshness, 2101, 2102, SyncOutcome::ReloadFailed);
    run_sync(&mut freshness, 3000, 3001, SyncOutcome::PollFailed);
    assert_eq!(freshness.get_valid_until(), MonotonicTime::ZERO);
    run_sync(&mut freshness, 4000, 4001, SyncOutcome::Validated);
    assert_eq!(freshness.get_valid_until(), time_at(34_000));
}

#[test]
fn a_signal_leaves_one_poll_interval_however_many_follow() {
    let mut freshness = create_freshness();
    freshness.invalidate(time_at(1100));
    run_sync(&mut freshness, 1101, 1200, SyncOutcome::PollFailed);
    freshness.invalidate(time_at(1900));
    assert_eq!(freshness.get_valid_until(), time_at(2100));
}

#[test]
fn a_signal_during_a_sync_is_not_resolved_by_it() {
    let mut freshness = create_freshness();
    assert_eq!(freshness.next_action(time_at(2000)), DriverAction::Sync);
    freshness.invalidate(time_at(2001));
    freshness.finish_sync(SyncOutcome::Validated, time_at(2002), BACKOFF);
    assert_eq!(freshness.get_valid_until(), time_at(3001));
    assert_eq!(freshness.next_action(time_at(2003)), DriverAction::Sync);
}

#[test]
fn a_slow_reload_ends_validity_before_it_ends() {
    let mut freshness = create_freshness();
    assert_eq!(freshness.next_action(time_at(2000)), DriverAction::Sync);
    freshness.record_version_mismatch(time_at(2001));
    assert_eq!(freshness.get_valid_until(), time_at(3001));
}

#[test]
fn a_read_after_an_own_write_cannot_join_an_earlier_request() {
    let mut freshness = create_freshness();
    assert_eq!(freshness.next_action(time_at(2000)), DriverAction::Sync);
    freshness.record_own_write(time_at(2001));
    let miss = freshness.create_miss(time_at(2002));
    freshness.finish_sync(SyncOutcome::Validated, time_at(2003), BACKOFF);
    assert_eq!((freshness.get_valid_until(), freshness.resolve_miss(miss)), (MonotonicTime::ZERO, MissAction::Wait));

    assert_eq!(freshness.next_action(time_at(2004)), DriverAction::Sync);
    freshness.record_own_write(time_at(2005));
    freshness.finish_sync(SyncOutcome::Validated, time_at(2006), BACKOFF);
    assert_eq!(freshness.resolve_miss(miss), MissAction::Serve, "later writes do not keep it waiting");
}

#[test]
fn zero_staleness_syncs_for_every_read() {
    let mut freshness = Freshness::new(ReplicaConfig::default().max_staleness(Duration::ZERO), time_at(1000));
    assert_eq!(freshness.next_action(time_at(2000)), DriverAction::Sync);
    let miss = freshness.create_miss(time_at(2001));
    assert_eq!(freshness.resolve_miss(miss), MissAction::Wait);
    freshness.finish_sync(SyncOutcome::Validated, time_at(2002), BACKOFF);
    assert_eq!(freshness.resolve_miss(miss), MissAction::Wait);
    run_sync(&mut freshness, 2003, 2004, SyncOutcome::Validated);
    assert_eq!(freshness.resolve_miss(miss), MissAction::Serve);
    assert!(freshness.get_valid_until() <= time_at(2004));
}

#[test]
fn misses_share_one_sync_and_its_failure() {
    let mut freshness = create_freshness();
    assert_eq!(freshness.next_action(time_at(40_000)), DriverAction::Sync);
    let misses = [40_001, 40_002].map(|now| freshness.create_miss(time_at(now)));
    assert_eq!(misses.map(|miss| freshness.resolve_miss(miss)), [MissAction::Wait, MissAction::Wait]);
    freshness.finish_sync(SyncOutcome::PollFailed, time_at(40_003), BACKOFF);
    assert_eq!(misses.map(|miss| freshness.resolve_miss(miss)), [MissAction::Fail, MissAction::Fail]);
    assert_eq!(freshness.next_action(time_at(40_004)), DriverAction::WaitUntil(time_at(40_103)));
    assert_eq!(
        freshness.resolve_miss(freshness.create_miss(time_at(40_005))),
        MissAction::Wait,
        "a later read gets a sync of its own"
    );
}

#[test]
fn a_miss_does_not_get_the_error_of_a_reload_that_started_before_it() {
    let mut freshness = create_freshness();
    let earlier_miss = freshness.create_miss(time_at(39_999));
    assert_eq!(freshness.next_action(time_at(40_000)), DriverAction::Sync);
    let later_miss = freshness.create_miss(time_at(40_001));
    freshness.finish_sync(SyncOutcome::ReloadFailed, time_at(40_002), BACKOFF);
    assert_eq!(
        [earlier_miss, later_miss].map(|miss| freshness.resolve_miss(miss)),
        [MissAction::Fail, MissAction::Wait]
    );
    assert_eq!(freshness.next_action(time_at(40_003)), DriverAction::Sync);
}
