//! Which side of a pair is at fault, by how the other pairs fared in the same case.

use super::Failure;
use crate::report::{Blame, Verdict};
use crate::scenario::Author;

/// What the other pairs say about a dataset that a reader failed on.
pub(crate) struct Evidence {
    /// Another reader, not its writer, read this dataset.
    pub read_by_a_third_party: bool,
    /// Its writer read it.
    pub read_by_its_writer: bool,
    /// The reference wrote it, and a release of ADIOS2 that reads the case from others fails on it.
    pub disputed_by_adios2: bool,
    /// Another writer's dataset was read, or the reference fails on this one, which is not its own.
    pub case_is_readable: bool,
}

/// The dataset is at fault if the case can be read, yet nobody vouches for this dataset.
pub(crate) fn blame(failure: &Failure, evidence: &Evidence) -> Blame {
    // Agreeing with itself does not clear the reference, unless the reader passes on a second try.
    let is_disputed = evidence.disputed_by_adios2 && failure.verdict != Verdict::Flaky;
    let is_vouched_for =
        evidence.read_by_a_third_party || (evidence.read_by_its_writer && !is_disputed);
    match failure.author {
        Some(Author::Reader) => Blame::Reader,
        Some(_) => Blame::Writer,
        None if failure.is_refusal_of_unsound_files() => Blame::Writer,
        None if evidence.case_is_readable && !is_vouched_for => Blame::Writer,
        None => Blame::Reader,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Request;
    use crate::report::Aspect;

    #[test]
    fn a_reader_may_refuse_unsound_files_that_their_writer_reads() {
        let evidence = Evidence {
            read_by_a_third_party: false,
            read_by_its_writer: true,
            disputed_by_adios2: false,
            case_is_readable: true,
        };
        let blamed = |verdict, flaw| {
            let failures = vec![
                Failure::new(verdict, &Request::CountSteps, "no"),
                Failure::in_files(flaw, String::new()),
            ];
            blame(&Failure::first_of(failures).unwrap(), &evidence)
        };
        assert_eq!(blamed(Verdict::Refused, Aspect::Soundness), Blame::Writer);
        assert_eq!(blamed(Verdict::Refused, Aspect::Flushes), Blame::Reader);
        assert_eq!(blamed(Verdict::Crash, Aspect::Soundness), Blame::Reader);
    }
}
