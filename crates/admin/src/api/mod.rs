//! The JSON API: every route, and the modules that answer them.

mod connections;
mod content;
mod destinations;
mod jobs;
mod messages;
mod paging;
mod status;
mod subscriptions;
mod transactions;

use axum::http::Method;
use trunkline_message::AddressKind;

pub(crate) use self::jobs::Jobs;
use crate::Routes;

/// Those that a standby answers too.
pub(crate) fn add_node_routes(routes: &mut Routes) {
    routes.get("/me", "Who the caller is", status::me);
}

#[rustfmt::skip]
pub(crate) fn add_routes(routes: &mut Routes) {
    let (get, put, post, delete) = (|| Method::GET, || Method::PUT, || Method::POST, || Method::DELETE);
    routes.get("/status", "The broker's state and totals", status::status);
    routes.get("/history", "Recent rates, depths and latencies", status::history);

    routes.get("/queues", "Lists queues", |call, query| destinations::list(call, AddressKind::Queue, query));
    routes.get("/topics", "Lists topics", |call, query| destinations::list(call, AddressKind::Topic, query));
    routes.get("/queues/{queue}", "One queue, with its consumers", destinations::show);
    routes.get("/topics/{topic}", "One topic, with the subscriptions that it feeds", destinations::show);
    for at in ["/queues/{queue}", "/topics/{topic}"] {
        routes.add(put(), at, Some("create"), "Creates it, unless it exists", destinations::create);
        routes.add(delete(), at, Some("remove"), "Deletes it with its messages", destinations::delete);
        routes.add(post(), &format!("{at}/messages"), Some("send"), "Sends a message", messages::send);
    }

    routes.get("/subscriptions", "Lists topics' subscriptions", subscriptions::list);
    routes.add(post(), "/subscriptions", Some("subscribe"), "Creates a durable subscription", subscriptions::create);
    routes.get("/subscriptions/{subscription}", "One subscription, with its consumers", subscriptions::show);
    routes.add(delete(), "/subscriptions/{subscription}", Some("remove"), "Deletes it", subscriptions::delete);

    for at in ["/queues/{queue}", "/subscriptions/{subscription}"] {
        let path = |rest: &str| format!("{at}/{rest}");
        routes.add(post(), &path("pause"), Some("pause"), "Stops deliveries", destinations::pause);
        routes.add(post(), &path("resume"), Some("resume"), "Lets deliveries go on", destinations::resume);
        routes.get(&path("why"), "Why its messages are stuck", messages::why);
        routes.get(&path("messages"), "Browses its messages", messages::browse);
        routes.add(get(), &path("messages/{message}"), None, "One message", messages::show);
        routes.add(get(), &path("messages/{message}/why"), None, "Why one message is stuck", messages::why_one);
        routes.add(post(), &path("purge"), Some("purge"), "Deletes all its messages", jobs::purge);
        routes.add(post(), &path("delete"), Some("delete"), "Deletes the chosen messages", jobs::delete);
        routes.add(post(), &path("move"), Some("move"), "Moves the chosen messages", jobs::move_to);
        routes.add(post(), &path("copy"), Some("copy"), "Copies the chosen messages", jobs::copy_to);
    }
    routes.add(post(), "/queues/{queue}/redrive", Some("redrive"), "Sends dead letters back", jobs::redrive);

    routes.get("/jobs", "Lists recent purges, moves and the like", jobs::list);
    routes.add(get(), "/jobs/{job}", None, "One job's progress", jobs::show);
    routes.add(delete(), "/jobs/{job}", Some("cancel"), "Stops a job where it is", jobs::cancel);

    routes.get("/schedules", "Browses scheduled messages", messages::browse);
    routes.add(get(), "/schedules/{message}", None, "One scheduled message", messages::show);
    routes.add(delete(), "/schedules/{message}", Some("unschedule"), "Cancels one", messages::unschedule);

    routes.get("/connections", "Lists connections", connections::list);
    routes.get("/connections/{connection}", "One connection, with its consumers and producers", connections::show);
    routes.add(delete(), "/connections/{connection}", Some("close"), "Closes it", connections::close);

    routes.get("/transactions", "Lists open transactions and prepared XA branches", transactions::list);
    routes.add(post(), "/transactions/{xid}/commit", Some("commit"), "Commits a prepared branch", transactions::commit);
    routes.add(post(), "/transactions/{xid}/rollback", Some("rollback"), "Rolls one back", transactions::roll_back);
}
