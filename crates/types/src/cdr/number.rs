//! The numbers that CDR holds as they are in memory, but for byte order.

mod sealed {
    pub trait Plain: bytemuck::Pod {
        fn swapped(self) -> Self;
    }
}

/// An integer or floating-point type that [`Encoder`](super::Encoder) and [`Decoder`](super::Decoder) handle directly.
pub trait Number: sealed::Plain {}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Number for $number {}

        impl sealed::Plain for $number {
            #[inline]
            fn swapped(self) -> Self {
                Self::from_le_bytes(self.to_be_bytes())
            }
        }
    )*};
}

numbers!(u8, i8, u16, i16, u32, i32, u64, i64, u128, f32, f64);
