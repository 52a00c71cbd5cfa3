//! Decides how a write may be repeated after an attempt whose outcome is unknown. This is a state machine without I/O.
//!
//! A server forgets write IDs in a restart or a failover, so an ID alone does not make a resend safe:
//!
//! 1. The resend carries `RESEND -`. The server returns the reply that it has for the ID. If it has none, it applies
//!    nothing and returns `UNKNOWNID <server-id> <now>`.
//! 2. The client converts the time of its first send to that server's clock, and sends `RESEND <server-id>:<time>`. The
//!    server applies the write only if it has kept every ID since that time.

use std::borrow::Cow;
use std::time::Instant;

use acor_protocol::tokens;
use acor_protocol::write_id::ServerTime;
use redis::Cmd;

use crate::commands::iterate_arguments;
use crate::error::{Error, Result};

/// RESEND follows the command's name, the key, `ID` and the ID.
const RESEND_ARGUMENT_INDEX: usize = 4;

#[derive(Default)]
pub struct ResendState {
    /// When the first attempt that may have been applied was sent.
    first_sent: Option<Instant>,
    /// `first_sent` on the clock of the server that last replied UNKNOWNID.
    server_time: Option<ServerTime>,
}

impl ResendState {
    pub fn record_unknown_outcome(&mut self, sent: Instant) {
        self.first_sent.get_or_insert(sent);
    }

    /// The command for the next attempt.
    pub fn build_command<'a>(&self, write: &'a Cmd) -> Cow<'a, Cmd> {
        if self.first_sent.is_none() {
            return Cow::Borrowed(write);
        }
        let token = self.server_time.map_or(tokens::UNKNOWN_TIME.into(), |time| time.to_string());
        let mut command = Cmd::new();
        for (index, argument) in iterate_arguments(write).enumerate() {
            command.arg(argument);
            if index + 1 == RESEND_ARGUMENT_INDEX {
                command.arg(tokens::RESEND).arg(&token);
            }
        }
        Cow::Owned(command)
    }

    /// Takes the text of an UNKNOWNID error that arrived before `now`. Fails if no resend can be safe.
    pub fn handle_unknown_id(&mut self, detail: &str, now: Instant) -> Result<()> {
        let (Some(server_now), Some(first_sent)) = (ServerTime::from_error_detail(detail), self.first_sent) else {
            return Err(Error::UnknownOutcome(format!("unexpected reply UNKNOWNID {detail}")));
        };
        let was_refused = self.server_time.is_some_and(|previous| previous.server_id == server_now.server_id);
        // The elapsed time is rounded up and includes the reply's latency, so the result errs on the early, safe side.
        match server_now.microseconds.checked_sub((now - first_sent).as_micros() as u64 + 1) {
            Some(microseconds) if !was_refused => self.server_time = Some(ServerTime { microseconds, ..server_now }),
            _ => {
                let cause = "its reply was lost, and the server has restarted, failed over or evicted write IDs since";
                return Err(Error::UnknownOutcome(cause.into()));
            }
        }
        Ok(())
    }

    /// The error to report when the last attempt failed with `error`, which says nothing of the earlier attempts.
    pub fn convert_final_error(&self, error: Error) -> Error {
        // A module that accepted `server_time` has established that no earlier attempt was applied.
        let is_conclusive = self.server_time.is_some()
            && matches!(
                error,
                Error::NoDictionary | Error::WrongType | Error::Conflict | Error::Invalid(_) | Error::Limit(_)
            );
        if self.first_sent.is_none() || is_conclusive || error.is_connection_failure() {
            return error;
        }
        Error::UnknownOutcome(format!("its reply was lost, and the resend failed: {error}"))
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;
    use std::time::Duration;

    use super::*;

    fn format_next_command(state: &ResendState) -> String {
        let write = redis::cmd("ACOR.APPLY").arg(&["k", "ID", "7", "CLEAR"]).take();
        let command = state.build_command(&write);
        iterate_arguments(&command).map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn each_server_gets_one_resend_dated_from_the_first_send() {
        let (mut state, start) = (ResendState::default(), Instant::now());
        assert_eq!(format_next_command(&state), "ACOR.APPLY k ID 7 CLEAR");
        state.record_unknown_outcome(start);
        state.record_unknown_outcome(start + Duration::from_micros(50));
        assert_eq!(format_next_command(&state), "ACOR.APPLY k ID 7 RESEND - CLEAR");
        assert_matches!(state.convert_final_error(Error::NoDictionary), Error::UnknownOutcome(_));

        state.handle_unknown_id("1 1000 explanation", start + Duration::from_micros(99)).unwrap();
        assert_eq!(format_next_command(&state), "ACOR.APPLY k ID 7 RESEND 1:900 CLEAR");
        assert_matches!(state.convert_final_error(Error::Conflict), Error::Conflict);
        assert_matches!(state.convert_final_error(Error::OutOfMemory), Error::UnknownOutcome(_));

        let now = start + Duration::from_micros(199);
        state.handle_unknown_id("2 5000", now).unwrap();
        assert_eq!(format_next_command(&state), "ACOR.APPLY k ID 7 RESEND 2:4800 CLEAR");
        assert_matches!(state.handle_unknown_id("2 5001", now), Err(Error::UnknownOutcome(_)));
        assert_matches!(state.handle_unknown_id("3 150", now), Err(Error::UnknownOutcome(_)));
    }
}
