//! No message on the channel makes a replica's parsing panic.
#![no_main]

use acor_protocol::notification::Notification;
use acor_protocol::write_id;

libfuzzer_sys::fuzz_target!(|message: &[u8]| {
    std::hint::black_box(Notification::parse(message).map(|notification| write_id::get_age(notification.id)));
});
