use std::borrow::Cow;
use std::convert::Infallible;
use std::fmt;
use std::ops::Deref;
use std::str::{FromStr, Utf8Error};
use std::string::FromUtf8Error;

use redis::{FromRedisValue, ParsingError, Value};
use smallvec::SmallVec;

/// A keyword, a value or a tag. It derefs to bytes, and compares with strings.
///
/// A keyword is UTF-8 unless its dictionary is binary. Values and tags are whatever was stored.
///
/// ```
/// let text = acor::Text::from("Łódź");
/// assert_eq!(text.to_str(), Ok("Łódź"));
/// assert_eq!(String::try_from(text)?, "Łódź");
/// assert!(acor::Text::from(&b"\xFF"[..]).to_str().is_err());
/// # Ok::<(), std::string::FromUtf8Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(SmallVec<u8, 24>);

impl Text {
    /// The text as a string.
    ///
    /// # Errors
    ///
    /// If it is not UTF-8.
    pub fn to_str(&self) -> Result<&str, Utf8Error> {
        str::from_utf8(self)
    }

    /// The text, with U+FFFD for any bytes that are not UTF-8.
    pub fn to_str_lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self)
    }

    #[inline]
    pub(crate) fn new(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

macro_rules! impl_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Text {
            fn from(text: $source) -> Self {
                Self::new(text.as_ref())
            }
        }
    )*};
}

impl_from!(&str, String, &[u8], Vec<u8>);

impl FromStr for Text {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl From<Text> for Vec<u8> {
    fn from(text: Text) -> Self {
        text.to_vec()
    }
}

impl TryFrom<Text> for String {
    type Error = FromUtf8Error;

    fn try_from(text: Text) -> Result<Self, FromUtf8Error> {
        Self::from_utf8(text.into())
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        **self == *other.as_bytes()
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_str_lossy().fmt(formatter)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_str_lossy().fmt(formatter)
    }
}

impl FromRedisValue for Text {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        match value {
            Value::BulkString(bytes) => Ok(Self::new(&bytes)),
            other => Err(format!("expected a string, not {other:?}").into()),
        }
    }
}
