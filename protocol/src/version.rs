use std::fmt;

/// A digest of a dictionary's options and entries. Equal versions mean equal content, whatever the order of writes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Version([u8; 16]);

impl Version {
    /// Wraps the bytes of a digest.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The bytes of the digest.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0
    }

    /// Parses the output of [`to_hex`](Self::to_hex).
    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        let version = Self(u128::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()?.to_be_bytes());
        (version.to_hex() == hex).then_some(version)
    }

    /// The 32 lower-case hexadecimal digits that commands use.
    pub fn to_hex(self) -> [u8; 32] {
        std::array::from_fn(|digit| b"0123456789abcdef"[usize::from(self.0[digit / 2] >> (4 - digit % 2 * 4) & 15)])
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&String::from_utf8_lossy(&self.to_hex()))
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
