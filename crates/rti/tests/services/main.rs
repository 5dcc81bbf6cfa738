//! The services as federates use them, on nodes joined by simulated links.

mod federation;
mod management;
mod misuse;
mod objects;
mod ownership;
mod processes;
mod regions;
mod saves;
mod simulation;
mod time;
mod world;

/// Asserts that a federate's callbacks since the last look match the patterns, and that there are no others.
macro_rules! told {
    ($world:expr, $federate:expr $(, $pattern:pat $(if $guard:expr)?)* $(,)?) => {{
        let callbacks = $world.take($federate);
        let mut rest = callbacks.iter();
        $(assert!(matches!(rest.next(), Some($pattern) $(if $guard)?), "no {} in {callbacks:#?}", stringify!($pattern));)*
        assert!(rest.next().is_none(), "more than expected in {callbacks:#?}");
    }};
}

use told;
