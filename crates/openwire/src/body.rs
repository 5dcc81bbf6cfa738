//! A message's content, to and from the common model.

use std::borrow::Cow;

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};
use trunkline_message::{Body, DecodeError, Properties, Reader};

use crate::primitives::{Values, write_long_bytes, write_value};
use crate::{EncodeError, FRAME_BYTES_DEFAULT, encode_properties, utf};

/// How large a compressed body may become: as large as it could have been sent uncompressed. A body that inflates
/// further cannot be read here, though it still passes from one OpenWire client to another.
pub const INFLATED_BYTES_MAX: usize = FRAME_BYTES_DEFAULT;

/// `None` is a null body, which differs from an empty one.
type Content<'a> = Option<Cow<'a, [u8]>>;

byte_enums! {
    /// The discriminants are the messages' type codes.
    enum BodyKind {
        #[default]
        None = 23,
        Bytes = 24,
        Map = 25,
        Object = 26,
        Stream = 27,
        Text = 28,
        /// The body is kept outside the broker, so the common model has none.
        Blob = 29,
    }
}

pub fn decode_body(kind: BodyKind, content: Option<&[u8]>, compressed: bool) -> Result<Body, DecodeError> {
    let content = content.unwrap_or_default();
    let plain = match kind {
        BodyKind::None | BodyKind::Blob => return Ok(Body::None),
        _ if !compressed || content.is_empty() => Cow::Borrowed(content),
        BodyKind::Bytes => {
            // Compressed bytes, alone, follow their original length. Java may compress its whole buffer, spare room
            // and all, so only that length says where they end.
            let mut reader = Reader::new(content);
            let size_bytes = reader.u32("compressed body")?;
            let mut bytes = inflate(reader.rest())?;
            bytes.truncate(size_bytes as usize);
            bytes.into()
        }
        _ => inflate(content)?.into(),
    };
    let mut values = Values::new(&plain, "body");
    Ok(match kind {
        BodyKind::Text if plain.is_empty() => Body::Text(None),
        BodyKind::Text => Body::Text(values.big_string()?),
        BodyKind::Map if plain.is_empty() => Body::Map(Properties::default()),
        BodyKind::Map => Body::Map(values.map(0)?),
        BodyKind::Stream => Body::Stream(values.stream()?),
        BodyKind::Object => Body::Object(plain.into_owned()),
        _ => Body::Bytes(plain.into_owned()),
    })
}

/// The kind and the uncompressed content of a body.
pub fn encode_body(body: &Body) -> Result<(BodyKind, Content<'_>), EncodeError> {
    let mut out = Vec::new();
    let kind = match body {
        Body::None => return Ok((BodyKind::None, None)),
        Body::Text(None) => return Ok((BodyKind::Text, None)),
        Body::Bytes(bytes) => return Ok((BodyKind::Bytes, Some(bytes.into()))),
        // Java would try to deserialise empty content; a null object has none.
        Body::Object(bytes) => return Ok((BodyKind::Object, (!bytes.is_empty()).then(|| bytes.into()))),
        Body::Text(Some(text)) => {
            let bytes = utf::encode(text);
            out.reserve_exact(4 + bytes.len());
            write_long_bytes(&bytes, &mut out);
            BodyKind::Text
        }
        Body::Map(map) => {
            encode_properties(map, &mut out)?;
            BodyKind::Map
        }
        Body::Stream(values) => {
            values.iter().try_for_each(|value| write_value(value, false, &mut out))?;
            BodyKind::Stream
        }
    };
    Ok((kind, Some(out.into())))
}

fn inflate(compressed: &[u8]) -> Result<Vec<u8>, DecodeError> {
    decompress_to_vec_zlib_with_limit(compressed, INFLATED_BYTES_MAX).map_err(|error| DecodeError::Invalid {
        field: "compressed body",
        reason: match error.status {
            TINFLStatus::HasMoreOutput => "it inflates past the limit on a body's size",
            _ => "it is not a complete zlib stream",
        },
    })
}
