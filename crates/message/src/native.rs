//! The common model's own encoding: the headers, then the body.

use crate::{
    Address, Body, DecodeError, Format, FormatId, Headers, Notice, Properties, Reader, Subject, Value, Writer,
};

pub(crate) struct Native;

impl Format for Native {
    fn id(&self) -> FormatId {
        FormatId::NATIVE
    }

    fn headers(&self, bytes: &[u8]) -> Result<Headers, DecodeError> {
        decode_headers(&mut Reader::new(bytes))
    }

    fn body(&self, bytes: &[u8]) -> Result<Body, DecodeError> {
        let mut reader = Reader::new(bytes);
        decode_headers(&mut reader)?;
        let field = "body";
        Ok(match reader.u8(field)? {
            0 => Body::None,
            1 => Body::Text(reader.optional_text(field)?),
            2 => Body::Bytes(reader.sized(field)?.to_vec()),
            3 => Body::Map(Properties::decode(&mut reader, 0)?),
            4 => Body::Stream(reader.list(field, |reader| Value::decode(reader, 0))?),
            5 => Body::Object(reader.sized(field)?.to_vec()),
            code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
        })
    }
}

pub(crate) fn encode(headers: &Headers, body: &Body) -> Vec<u8> {
    let mut out = Vec::new();
    for text in
        [&headers.message_id, &headers.correlation_id, &headers.message_type, &headers.user_id, &headers.group_id]
    {
        out.put_optional(text.as_deref(), Writer::put_text);
    }
    out.extend_from_slice(&headers.group_sequence.to_be_bytes());
    out.put_optional(headers.reply_to.as_ref(), |out, address| address.encode(out));
    headers.properties.encode(&mut out);
    out.put_optional(headers.notice.as_deref(), |out, notice| {
        out.extend_from_slice(&[notice.subject as u8, notice.present.into()]);
        out.put_text(&notice.id);
        out.put_optional(notice.address.as_ref(), |out, address| address.encode(out));
        notice.details.encode(out);
    });
    encode_body(body, &mut out);
    out
}

pub(crate) fn encode_body(body: &Body, out: &mut Vec<u8>) {
    match body {
        Body::None => out.push(0),
        Body::Text(text) => {
            out.push(1);
            out.put_optional(text.as_deref(), Writer::put_text);
        }
        Body::Bytes(bytes) => {
            out.push(2);
            out.put_sized(bytes);
        }
        Body::Map(map) => {
            out.push(3);
            map.encode(out);
        }
        Body::Stream(values) => {
            out.push(4);
            out.put_list(values, |out, value| value.encode(out));
        }
        Body::Object(bytes) => {
            out.push(5);
            out.put_sized(bytes);
        }
    }
}

fn decode_headers(reader: &mut Reader<'_>) -> Result<Headers, DecodeError> {
    Ok(Headers {
        message_id: reader.optional_text("message id")?,
        correlation_id: reader.optional_text("correlation id")?,
        message_type: reader.optional_text("message type")?,
        user_id: reader.optional_text("user id")?,
        group_id: reader.optional_text("group id")?,
        group_sequence: reader.i32("group sequence")?,
        reply_to: reader.optional("reply-to", Address::decode)?,
        properties: Properties::decode(reader, 0)?,
        notice: reader.optional("notice", decode_notice)?.map(Box::new),
    })
}

fn decode_notice(reader: &mut Reader<'_>) -> Result<Notice, DecodeError> {
    let field = "notice";
    let subject = match reader.u8(field)? {
        0 => Subject::Destination,
        1 => Subject::Connection,
        2 => Subject::Producer,
        3 => Subject::Consumer,
        4 => Subject::Message,
        code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
    };
    Ok(Notice {
        subject,
        present: reader.u8(field)? != 0,
        id: reader.text(field)?.to_owned(),
        address: reader.optional(field, Address::decode)?,
        details: Properties::decode(reader, 0)?,
    })
}
