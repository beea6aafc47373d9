//! The macros in which a format's table is written. Each implements bincode's traits.
//!
//! Those that write take the value apart with a full pattern, so a field or a variant that is
//! missing from its table does not compile.

/// Reads a struct's fields in the given order. Any after `..` did not exist yet, and take defaults.
macro_rules! read_in_order {
    ($format:ty, $name:ident { $($field:ident),* $(, .. $rest:expr)? }) => {
        impl bincode::Decode<$format> for $name {
            fn decode<D: bincode::de::Decoder<Context = $format>>(
                decoder: &mut D,
            ) -> Result<Self, bincode::error::DecodeError> {
                $(let $field = bincode::Decode::decode(decoder)?;)*
                Ok(Self { $($field,)* $(..$rest)? })
            }
        }
    };
}

/// Stores a struct's fields in the given order, in every format. Such a struct cannot grow.
macro_rules! in_order {
    ($name:ident { $($field:ident),* }) => {
        read_in_order!($crate::record::V1, $name { $($field),* });
        read_in_order!($crate::record::V2, $name { $($field),* });

        impl bincode::Encode for $name {
            #[inline]
            fn encode<E: bincode::enc::Encoder>(
                &self,
                encoder: &mut E,
            ) -> Result<(), bincode::error::EncodeError> {
                let Self { $($field),* } = self;
                $($field.encode(encoder)?;)*
                Ok(())
            }
        }
    };
}

/// Stores each field that differs from its default after a tag, and ends the struct with a 0. A new
/// field takes a new tag. A tag is never given to another field, and a default never changes.
macro_rules! by_tag {
    ($name:ident { $($tag:literal => $field:ident),* $(,)? }) => {
        impl bincode::Encode for $name {
            #[inline]
            fn encode<E: bincode::enc::Encoder>(
                &self,
                encoder: &mut E,
            ) -> Result<(), bincode::error::EncodeError> {
                let Self { $($field),* } = self;
                $(if !$crate::record::V2::is_left_out($field) {
                    #[cfg(test)]
                    $crate::test_support::tags::note(stringify!($name), $tag);
                    <u8 as bincode::Encode>::encode(&$tag, encoder)?;
                    $field.encode(encoder)?;
                })*
                0_u8.encode(encoder)
            }
        }

        impl bincode::Decode<$crate::record::V2> for $name {
            fn decode<D: bincode::de::Decoder<Context = $crate::record::V2>>(
                decoder: &mut D,
            ) -> Result<Self, bincode::error::DecodeError> {
                let mut item = Self::default();
                loop {
                    match <u8 as bincode::Decode<_>>::decode(decoder)? {
                        0 => return Ok(item),
                        $($tag => item.$field = bincode::Decode::decode(decoder)?,)*
                        _ => return Err($crate::record::V2::unknown_tag()),
                    }
                }
            }
        }
    };
}

/// Reads an enum as its variant's tag, followed by that variant's fields in the given order. Any
/// after `;` did not exist yet, and take defaults.
macro_rules! read_variants {
    ($format:ty, $name:ident {
        $($tag:literal => $variant:ident
            $(($($item:ident),*))? $({$($field:ident),* $(; $($later:ident),*)?})?),* $(,)?
    }) => {
        impl bincode::Decode<$format> for $name {
            fn decode<D: bincode::de::Decoder<Context = $format>>(
                decoder: &mut D,
            ) -> Result<Self, bincode::error::DecodeError> {
                match <u32 as bincode::Decode<_>>::decode(decoder)? {
                    $($tag => {
                        $($(let $item = bincode::Decode::decode(decoder)?;)*)?
                        $($(let $field = bincode::Decode::decode(decoder)?;)*)?
                        Ok(Self::$variant $(($($item),*))?
                            $({$($field,)* $($($later: Default::default(),)*)?})?)
                    })*
                    _ => Err($crate::record::V2::unknown_tag()),
                }
            }
        }
    };
}

/// Stores an enum as `read_variants` reads it. A new variant takes a new tag.
macro_rules! variants {
    ($name:ident {
        $($tag:literal => $variant:ident $(($($item:ident),*))? $({$($field:ident),*})?),* $(,)?
    }) => {
        read_variants!($crate::record::V2, $name {
            $($tag => $variant $(($($item),*))? $({$($field),*})?),*
        });

        impl bincode::Encode for $name {
            #[inline]
            fn encode<E: bincode::enc::Encoder>(
                &self,
                encoder: &mut E,
            ) -> Result<(), bincode::error::EncodeError> {
                match self {
                    $(Self::$variant $(($($item),*))? $({$($field),*})? => {
                        #[cfg(test)]
                        $crate::test_support::tags::note(stringify!($name), $tag);
                        <u32 as bincode::Encode>::encode(&$tag, encoder)?;
                        $($($item.encode(encoder)?;)*)?
                        $($($field.encode(encoder)?;)*)?
                    })*
                }
                Ok(())
            }
        }
    };
}

/// Stores an enum whose variants are the same in every format.
macro_rules! shared_variants {
    ($name:ident $table:tt) => {
        variants!($name $table);
        read_variants!($crate::record::V1, $name $table);
    };
}
