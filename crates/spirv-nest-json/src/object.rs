//! Builds JSON objects. `serde_json::json!` would expand to about three times the code for each key, which the npm
//! package pays for in bytes.

use serde::Serialize;
use serde_json::Value;

/// An object with these keys and values.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::object::from_fields(&[$(($key, &$value)),*])
    };
}
pub(crate) use object;

/// What can be the value of a key.
pub(crate) trait Field {
    fn to_value(&self) -> Value;
}

impl<T: Serialize> Field for T {
    fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("every key is a string")
    }
}

pub(crate) fn from_fields(fields: &[(&str, &dyn Field)]) -> Value {
    let mut object = serde_json::Map::new();
    for &(key, value) in fields {
        object.insert(key.into(), value.to_value());
    }
    object.into()
}
