//! A context's random numbers: xoroshiro128aox (Hanlon and Felix, arXiv:2203.04058).

/// The state of a generator: `$PRNG_0_0` to `$PRNG_1_1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generator(pub [u32; 4]);

impl Generator {
    /// One of the unrelated sequences of `seed`.
    pub fn seeded(seed: u64, sequence: u64) -> Self {
        let low = mix(mix(seed) ^ sequence);
        // A state of all zeros would stay so.
        Self(bytemuck::cast([low, mix(low ^ seed) | 1]))
    }

    /// Steps, and gives 64 bits.
    #[inline]
    pub fn draw(&mut self) -> u64 {
        let [low, high]: [u64; 2] = bytemuck::cast(self.0);
        let differ = low ^ high;
        let share = low & high;
        self.0 = bytemuck::cast([low.rotate_left(55) ^ differ ^ differ << 14, differ.rotate_left(36)]);
        differ ^ (share.rotate_left(1) | share.rotate_left(2))
    }

    /// As the chip's `grand`: the sum of twelve 5-bit fields, which is nearly normal.
    #[inline]
    pub fn normal(&mut self) -> f32 {
        let bits = self.draw();
        let sum: u64 = (0..12).map(|field| bits >> (5 * field) & 31).sum();
        (sum as f32 - 6.0 * 31.0) / 32.0
    }

    /// As the chip's `rmask`: whether to keep each of four lanes, given the chances of that in 65,536.
    #[inline]
    pub fn mask(&mut self, odds: u32) -> [bool; 4] {
        bytemuck::cast::<_, [u16; 4]>(self.draw()).map(|drawn| u32::from(drawn) < odds)
    }
}

/// SplitMix64's step (Steele, Lea and Flood, 2014), in which each bit of the input moves about half of the result.
fn mix(word: u64) -> u64 {
    let start = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let rounds = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];
    rounds.into_iter().fold(start, |word, (shift, factor)| (word ^ word >> shift).wrapping_mul(factor))
}
