//! The module's memory, in two accounts.
//!
//! - Stored memory is what dictionaries need once they are compacted. It is charged to the server's `used_memory`, and
//!   a write is admitted by how much it adds.
//! - Working memory is everything else: jobs, merges, garbage, change logs and write IDs. It is outside `used_memory`,
//!   so it evicts nothing, and has a limit of its own.

mod headroom;
mod stored;
mod working;

pub use self::headroom::{Headroom, invalidate_maxmemory, refresh_maxmemory};
pub use self::stored::{ArgumentCredit, Charge};
pub use self::working::{
    RETAINED_BYTES, Reservation, UNMETERED_BYTES, get_cache_limit, get_working_bytes, get_working_limit, update_peak,
};
