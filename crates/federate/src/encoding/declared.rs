//! Gives the application's own structs and enums their encodings.

/// Encodes a struct as an `HLAfixedRecord` of these fields, in this order.
/// [`encoding`](crate::encoding) has an example.
#[macro_export]
macro_rules! fixed_record {
    ($name:ty { $($field:ident: $type:ty),+ $(,)? }) => {
        impl $crate::encoding::Encoding for $name {
            const BOUNDARY: usize = $crate::encoding::widest(&[$(<$type as $crate::encoding::Encoding>::BOUNDARY),+]);

            fn write(&self, encoder: &mut $crate::encoding::Encoder) {
                $(encoder.put::<$type>(&self.$field);)+
            }

            fn read(decoder: &mut $crate::encoding::Decoder<'_>) -> $crate::Result<Self> {
                Ok(Self { $($field: decoder.get()?),+ })
            }
        }
    };
}

/// Encodes an enum as an enumerated type, in the given representation.
///
/// ```
/// enum Fuel { Petrol, Diesel }
/// trunkline_federate::enumerated!(Fuel: i32 { Petrol = 1, Diesel = 2 });
/// ```
#[macro_export]
macro_rules! enumerated {
    ($name:ty: $representation:ty { $($variant:ident = $value:expr),+ $(,)? }) => {
        $crate::variant_record!($name: $representation { $($variant = $value),+ });
    };
}

/// Encodes an enum as an `HLAvariantRecord`, or after the word `extendable` as an `HLAextendableVariantRecord`.
///
/// The type after the name is the discriminant's. A last `_ => VARIANT` names a variant that holds any other
/// discriminant, with no alternative; an extendable record skips the alternatives that it does not know.
///
/// ```
/// enum Motion { Still, Speed(f64), Other(u8) }
/// trunkline_federate::variant_record!(Motion: u8 { Still = 0, Speed(f64) = 1; _ => Other });
/// ```
#[macro_export]
macro_rules! variant_record {
    (extendable $name:ty: $($rest:tt)+) => { $crate::variant_record!(@with true, $name: $($rest)+); };
    (
        @with $is_extendable:literal, $name:ty: $discriminant:ty {
            $($variant:ident $(($type:ty))? = $value:expr),+ $(,)? $(; _ => $other:ident)?
        }
    ) => {
        const _: () = {
            use $crate::encoding::{Decoder, Encoder, Encoding, undecodable, widest};

            const WIDEST: usize = widest(&[$($(<$type as Encoding>::BOUNDARY,)?)+]);

            impl Encoding for $name {
                const BOUNDARY: usize = if $is_extendable { 8 } else { widest(&[<$discriminant>::BOUNDARY, WIDEST]) };

                fn write(&self, encoder: &mut Encoder) {
                    match self {
                        $(Self::$variant $(($crate::variant_record!(@name alternative $type)))? => {
                            encoder.put::<$discriminant>(&$value);
                            encoder.put_alternative($is_extendable, WIDEST, |_out| {
                                $(_out.put::<$type>(alternative);)?
                            });
                        })+
                        $(Self::$other(discriminant) => {
                            encoder.put::<$discriminant>(discriminant);
                            encoder.put_alternative($is_extendable, WIDEST, |_| {});
                        })?
                    }
                }

                #[allow(unreachable_code)]
                fn read(decoder: &mut Decoder<'_>) -> $crate::Result<Self> {
                    let discriminant = decoder.get::<$discriminant>()?;
                    decoder.get_alternative($is_extendable, WIDEST, |_from| {
                        $(if discriminant == $value {
                            return Ok(Self::$variant $((_from.get::<$type>()?))?);
                        })+
                        $(return Ok(Self::$other(discriminant));)?
                        Err(undecodable(format!("{discriminant:?} is no {}", stringify!($name))))
                    })
                }
            }
        };
    };
    (@name $name:ident $type:ty) => { $name };
    ($name:ty: $($rest:tt)+) => { $crate::variant_record!(@with false, $name: $($rest)+); };
}
