mod messages;
mod packets;
mod topics;
