//! How the engine's types are stored inside its records.
//!
//! Everything is stored by name, so fields may be added if they have defaults, and variants too.

/// Lets a serde type be part of a record.
macro_rules! stored_by_name {
    ($name:ty) => {
        impl bincode::Encode for $name {
            fn encode<E: bincode::enc::Encoder>(
                &self,
                encoder: &mut E,
            ) -> std::result::Result<(), bincode::error::EncodeError> {
                match $crate::value::Value::encode(self) {
                    Ok(value) => bincode::Encode::encode(&value, encoder),
                    Err(error) => Err(bincode::error::EncodeError::OtherString(error.to_string())),
                }
            }
        }

        impl bincode::Decode<$crate::record::V2> for $name {
            fn decode<D: bincode::de::Decoder<Context = $crate::record::V2>>(
                decoder: &mut D,
            ) -> std::result::Result<Self, bincode::error::DecodeError> {
                let value: $crate::value::Value = bincode::Decode::decode(decoder)?;
                value
                    .decode()
                    .map_err(|error| bincode::error::DecodeError::OtherString(error.to_string()))
            }
        }
    };
}

pub(super) use stored_by_name;
