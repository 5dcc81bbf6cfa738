//! A token bucket that may run into debt.

#[derive(Debug, Default)]
pub(crate) struct Bucket {
    /// In thousandths of a token, so that a millisecond refills `per_second` of them.
    spent: u64,
    updated_ms: u64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rate {
    pub per_second: u64,
    pub burst: u64,
}

const TOKEN: u64 = 1000;
/// Threads read the clock at slightly different times. A longer step back is the clock being set.
const JITTER_MS_MAX: u64 = 1000;

impl Bucket {
    /// How long it is until there is a token.
    pub fn wait_ms(&mut self, rate: Rate, now_ms: u64) -> u64 {
        self.spent = self.spent.saturating_sub(now_ms.saturating_sub(self.updated_ms).saturating_mul(rate.per_second));
        if now_ms > self.updated_ms || self.updated_ms - now_ms > JITTER_MS_MAX {
            self.updated_ms = now_ms;
        }
        match (self.spent + TOKEN).saturating_sub(rate.burst * TOKEN) {
            0 => 0,
            lacking => lacking.div_ceil(rate.per_second),
        }
    }

    pub fn take(&mut self) {
        self.spent += TOKEN;
    }

    pub fn give_back(&mut self) {
        self.spent = self.spent.saturating_sub(TOKEN);
    }

    pub fn is_full(&mut self, rate: Rate, now_ms: u64) -> bool {
        self.wait_ms(rate, now_ms);
        self.spent == 0
    }
}
