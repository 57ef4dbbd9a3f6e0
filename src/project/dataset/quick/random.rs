//! SplitMix64, written out so that no new version of a library can change the rows.

pub struct Random {
    state: u64,
    used_words: Vec<&'static str>,
}

impl Random {
    pub fn new(seed: u64, id: &str) -> Self {
        let mut random = Self {
            state: seed,
            used_words: Vec::new(),
        };
        for byte in id.bytes() {
            random.state = random.next() ^ u64::from(byte);
        }
        random
    }

    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = self.state;
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    /// Both ends are included.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        low + (self.next() % (high - low + 1) as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.between(1, count) == 1
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.between(0, choices.len() - 1)]
    }

    pub fn shuffle<T>(&mut self, values: &mut [T]) {
        for last in (1..values.len()).rev() {
            values.swap(last, self.between(0, last));
        }
    }

    /// One entry of a list with `|` between its entries.
    pub fn word(&mut self, list: &'static str) -> &'static str {
        self.pick(&list.split('|').collect::<Vec<_>>())
    }

    /// Like `word`, but never the same entry twice in an item, unless the list has run out.
    pub fn new_word(&mut self, list: &'static str) -> &'static str {
        let mut unused: Vec<_> = list.split('|').collect();
        unused.retain(|word| !self.used_words.contains(word));
        if unused.is_empty() {
            return self.word(list);
        }

        let word = self.pick(&unused);
        self.used_words.push(word);
        word
    }

    /// A reference such as `KD-4821`.
    pub fn code(&mut self) -> String {
        let first = char::from(self.pick(b"BCDFGHKLMNPRTVWXZ"));
        let second = char::from(self.pick(b"BCDFGHKLMNPRTVWXZ"));
        format!("{first}{second}-{}", self.between(1000, 9999))
    }
}
