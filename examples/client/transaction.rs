//! With no async runtime: takes a payment and sends its receipt, both or neither.

use trunkline_client::blocking::Connection;
use trunkline_client::{Destination, Message, Mode, Result};

fn main() -> Result<()> {
    let connection = Connection::connect(std::env::var("TRUNKLINE_URL").unwrap_or("vm://example".into()))?;
    let (payments, receipts) = (Destination::queue("example.payments"), Destination::queue("example.receipts"));
    let plain = connection.session(Mode::Auto);
    plain.send(&payments, &Message::new("4.50"))?;

    let session = connection.session(Mode::Transacted);
    for payment in session.consumer(&payments)? {
        let payment = payment?;
        session.send(&receipts, &Message::new(format!("paid at attempt {}", payment.delivery_count())))?;
        if payment.is_redelivered() {
            session.commit()?;
            break;
        }
        // As if the first attempt had failed: its receipt is dropped, and the payment comes again.
        session.rollback()?;
    }

    let receipt = plain.consumer(&receipts)?.receive()?;
    assert_eq!(receipt.body().as_text(), Some("paid at attempt 2"));
    println!("{:?}", receipt.body());
    connection.close()
}
