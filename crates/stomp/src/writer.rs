//! Writes frames other than MESSAGE. No text that passes through here can add a header or end the frame.

use crate::escape::put_line;
use crate::stored::put_content_length;
use crate::{Command, Version};

/// ActiveMQ follows each frame with a line feed, and some clients have come to need it.
pub(crate) const FRAME_END: &[u8] = b"\0\n";

#[must_use = "a frame is incomplete until `end` or `body` is called"]
pub struct FrameWriter<'a> {
    out: &'a mut Vec<u8>,
    version: Version,
}

impl<'a> FrameWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>, version: Version, command: Command) -> Self {
        out.extend_from_slice(command.as_str().as_bytes());
        out.push(b'\n');
        Self { out, version: command.escaping(version) }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        put_line(self.out, self.version, name.as_bytes(), value.as_bytes());
        self
    }

    pub fn optional_header(self, name: &str, value: Option<&str>) -> Self {
        value.into_iter().fold(self, |writer, value| writer.header(name, value))
    }

    pub fn end(self) {
        self.finish(&[]);
    }

    /// Ends the frame with a body and its `content-length`, which in a SEND makes a bytes message.
    pub fn body(self, body: &[u8]) {
        put_content_length(self.out, body.len());
        self.finish(body);
    }

    /// Ends the frame with a body that has a `content-length` only if it holds a NUL.
    pub fn text(self, text: &str) {
        if text.contains('\0') { self.body(text.as_bytes()) } else { self.finish(text.as_bytes()) }
    }

    fn finish(self, body: &[u8]) {
        self.out.push(b'\n');
        self.out.extend_from_slice(body);
        self.out.extend_from_slice(FRAME_END);
    }
}

pub fn write_receipt(out: &mut Vec<u8>, version: Version, receipt_id: &str) {
    FrameWriter::new(out, version, Command::Receipt).header("receipt-id", receipt_id).end();
}

/// `message` goes into both the header and the body, since clients differ in which they show.
pub fn write_error(out: &mut Vec<u8>, version: Version, message: &str, receipt_id: Option<&str>) {
    FrameWriter::new(out, version, Command::Error)
        .header("content-type", "text/plain")
        .header("message", message)
        .optional_header("receipt-id", receipt_id)
        .text(message);
}
