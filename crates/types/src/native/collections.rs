//! Sequences, arrays and external values.

use super::*;
use crate::limits::NESTING_MAX;

#[inline]
pub(super) fn encode_each<T: DdsType>(items: &[T], to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
    (items.iter().enumerate())
        .try_for_each(|(index, item)| item.encode_as(to, shape).map_err(|error| error.in_element(index)))
}

pub(super) fn decode_each<T: DdsType>(
    items: &mut Vec<T>,
    count: usize,
    from: &mut Decoder<'_>,
    shape: &Shape,
) -> Result<(), DecodeError> {
    items.truncate(count);
    // The count is not trusted yet: reserve no more memory than the payload has bytes.
    items.reserve((count - items.len()).min(from.remaining() / size_of::<T>().max(1)));
    for index in 0..count {
        let start = from.position();
        match items.get_mut(index) {
            Some(item) => item.decode_into_as(from, shape),
            None => T::decode_as(from, shape).map(|item| items.push(item)),
        }
        .map_err(|error| error.in_element(index))?;
        if from.position() == start {
            from.imply(size_of::<T>())?;
        }
    }
    Ok(())
}

#[inline]
pub(super) fn try_array<T, E, const N: usize>(mut make: impl FnMut(usize) -> Result<T, E>) -> Result<[T; N], E> {
    let mut failure = None;
    let cells: [Option<T>; N] = std::array::from_fn(|index| match failure {
        None => make(index).map_err(|error| failure = Some(error)).ok(),
        Some(_) => None,
    });
    failure.map_or_else(|| Ok(cells.map(|cell| cell.expect("every cell was made"))), Err)
}

/// Writes a collection, with a DHEADER unless its elements are `primitive`.
#[inline]
pub(super) fn encode_collection(
    to: &mut Encoder<'_>,
    primitive: bool,
    write: impl FnOnce(&mut Encoder<'_>) -> Result<(), EncodeError>,
) -> Result<(), EncodeError> {
    let pending = if primitive { None } else { Some(to.begin_delimited()?) };
    write(to)?;
    pending.map_or(Ok(()), |pending| to.end(pending))
}

#[inline]
pub(super) fn decode_collection<T>(
    from: &mut Decoder<'_>,
    primitive: bool,
    read: impl FnOnce(&mut Decoder<'_>) -> Result<T, DecodeError>,
) -> Result<T, DecodeError> {
    let section = if primitive { None } else { Some(from.begin_delimited()?) };
    let value = read(from)?;
    if let Some(section) = section {
        from.end_delimited(section);
    }
    Ok(value)
}

impl<T: DdsType> DdsType for Vec<T> {
    plain_by_shape!();
    decode_into_empty!();

    fn describe_as(set: &mut TypeSet, shape: &Shape) -> Type {
        Type::Sequence { element: Box::new(T::describe_as(set, shape.element())), bound: shape.bound }
    }

    #[inline]
    fn encode_as(&self, to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
        let primitive = T::form(shape.element()).is_primitive();
        encode_collection(to, primitive, |to| {
            to.count(self.len(), shape.bound)?;
            if primitive { T::encode_cells(self, to, shape.element()) } else { encode_each(self, to, shape.element()) }
        })
    }

    #[inline]
    fn decode_into_as(&mut self, from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
        decode_collection(from, T::form(shape.element()).is_primitive(), |from| {
            let count = from.count()?;
            let kept = from.fit(count, shape.bound, shape.trim, "elements")?;
            T::decode_items(self, kept, from, shape.element())?;
            if kept < count {
                from.attempt(|from| T::decode_items(&mut Vec::new(), count - kept, from, shape.element()))?;
            }
            Ok(())
        })
    }

    #[inline]
    fn form(shape: &Shape) -> Form {
        T::form(shape.element()).sequence()
    }
}

/// An array has the shape of its cells.
impl<T: DdsType, const N: usize> DdsType for [T; N] {
    plain_by_shape!();

    fn describe_as(set: &mut TypeSet, shape: &Shape) -> Type {
        let (element, mut dimensions) = match T::describe_as(set, shape) {
            Type::Array { element, dimensions } => (element, dimensions),
            element => (Box::new(element), Vec::new()),
        };
        dimensions.insert(0, N as u32);
        Type::Array { element, dimensions }
    }

    #[inline]
    fn encode_as(&self, to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
        encode_collection(to, T::cell_form(shape).is_primitive(), |to| T::encode_cells(self, to, shape))
    }

    #[inline]
    fn decode_as(from: &mut Decoder<'_>, shape: &Shape) -> Result<Self, DecodeError> {
        decode_collection(from, T::cell_form(shape).is_primitive(), |from| T::decode_cells(from, shape))
    }

    #[inline]
    fn decode_into_as(&mut self, from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
        decode_collection(from, T::cell_form(shape).is_primitive(), |from| T::decode_cells_into(self, from, shape))
    }

    fn default_value(depth: u32) -> Option<Self> {
        try_array(|_| T::default_value(depth).ok_or(())).ok()
    }

    #[inline]
    fn form(shape: &Shape) -> Form {
        T::cell_form(shape).array()
    }

    #[inline]
    fn cell_form(shape: &Shape) -> Form {
        T::cell_form(shape)
    }

    #[inline]
    fn encode_cells(rows: &[Self], to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
        (rows.iter().enumerate())
            .try_for_each(|(index, row)| T::encode_cells(row, to, shape).map_err(|error| error.in_element(index)))
    }

    #[inline]
    fn decode_cell(from: &mut Decoder<'_>, shape: &Shape) -> Result<Self, DecodeError> {
        T::decode_cells(from, shape)
    }

    #[inline]
    fn decode_cells_into(rows: &mut [Self], from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
        (rows.iter_mut().enumerate()).try_for_each(|(index, row)| {
            T::decode_cells_into(row, from, shape).map_err(|error| error.in_element(index))
        })
    }
}

impl<T: DdsType> DdsType for Box<T> {
    const EXTENSIBILITY: Extensibility = T::EXTENSIBILITY;

    plain_by_shape!();

    fn describe_as(set: &mut TypeSet, shape: &Shape) -> Type {
        T::describe_as(set, shape)
    }

    #[inline]
    fn encode_as(&self, to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
        T::encode_as(self, to, shape)
    }

    #[inline]
    fn decode_as(from: &mut Decoder<'_>, shape: &Shape) -> Result<Self, DecodeError> {
        T::decode_as(from, shape).map(Self::new)
    }

    #[inline]
    fn decode_into_as(&mut self, from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
        T::decode_into_as(self, from, shape)
    }

    fn default_value(depth: u32) -> Option<Self> {
        if depth < NESTING_MAX { T::default_value(depth + 1).map(Self::new) } else { None }
    }

    fn from_literal(literal: &Literal) -> Option<Self> {
        T::from_literal(literal).map(Self::new)
    }

    #[inline]
    fn form(shape: &Shape) -> Form {
        T::form(shape)
    }

    #[inline]
    fn cell_form(shape: &Shape) -> Form {
        T::cell_form(shape)
    }

    fn encode_cells(cells: &[Self], to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
        cells.iter().try_for_each(|cell| T::encode_cells(std::slice::from_ref(cell), to, shape))
    }

    fn decode_cell(from: &mut Decoder<'_>, shape: &Shape) -> Result<Self, DecodeError> {
        T::decode_cell(from, shape).map(Self::new)
    }

    fn decode_cells_into(cells: &mut [Self], from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
        cells.iter_mut().try_for_each(|cell| T::decode_cells_into(std::slice::from_mut(cell), from, shape))
    }
}
