//! Which bytes of the data files the blocks of a step claim.

use std::ops::Range;

use crate::FileName;

/// A block that lies inside its file. A step may have millions, so this is small.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim {
    pub file_number: u64,
    pub start: u64,
    pub end: u64,
    /// Its variable's place in the step's, and its number.
    pub block: (usize, usize),
}

impl Claim {
    pub fn file(&self) -> FileName {
        FileName::Data(self.file_number)
    }

    pub fn bytes(&self) -> Range<u64> {
        self.start..self.end
    }
}

/// Takes out the claims that share bytes with another, each with where it does. They are in order.
pub(super) fn take_disputed(claims: &mut Vec<Claim>) -> Vec<(Claim, u64)> {
    let (mut disputed, mut farthest) = (Vec::new(), None::<Claim>);
    for &claim in &*claims {
        if let Some(reach) = farthest
            && reach.file_number == claim.file_number
            && claim.start < reach.end
        {
            disputed.extend([(reach, claim.start), (claim, claim.start)]);
        }
        if farthest.is_none_or(|it| (it.file_number, it.end) < (claim.file_number, claim.end)) {
            farthest = Some(claim);
        }
    }
    disputed.sort_unstable();
    disputed.dedup_by_key(|(claim, _)| *claim);
    claims.retain(|claim| disputed.binary_search_by_key(claim, |(it, _)| *it).is_err());
    disputed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_that_overlap_in_one_file_are_taken_out() {
        let claim = |(file_number, start, end)| Claim { file_number, start, end, block: (0, 0) };
        let all = [(0, 0, 8), (0, 8, 40), (0, 16, 24), (0, 32, 48), (0, 48, 56), (1, 0, 8)];
        let mut claims = all.map(claim).to_vec();
        let disputed = take_disputed(&mut claims).into_iter().map(|(it, at)| (it.start, at));
        assert!(disputed.eq([(8, 16), (16, 16), (32, 32)]));
        assert!(claims == [all[0], all[4], all[5]].map(claim));
    }
}
