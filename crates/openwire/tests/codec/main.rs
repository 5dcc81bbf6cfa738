mod bad_input;
mod java;
mod messages;
mod round_trip;
mod streams;
