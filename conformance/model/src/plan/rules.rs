//! The rule of the specification that a question tests.

use super::questions::ReaderPosition;
use crate::model::Variable;
use crate::protocol::{Get, Memory, Order, Placement, Request, Type};
use crate::scenario::Refusal;

impl ReaderPosition<'_> {
    /// The first of the scenario's rules that bears on a question, or else the most specific rule
    /// that does. `variable` is what the question is about, if the dataset has it.
    pub(super) fn rule(
        &self,
        request: &Request,
        variable: Option<&Variable>,
        refusal: Refusal,
    ) -> String {
        let candidates = self.candidates(request, variable);
        let is_own_subject = matches!(
            request,
            Request::Attributes
                | Request::Statistics { .. }
                | Request::CountSteps
                | Request::Variables
        );
        // Where an error is in order, that is what the scenario is about.
        let expects_error = self.refusal == Refusal::Allowed || refusal == Refusal::Required;
        let bears = |cited: &&str| match candidates.iter().find(|(id, _)| id == cited) {
            Some(&(_, applies)) => applies || expects_error,
            // It is about how the dataset was made or is opened.
            None => !is_own_subject || expects_error,
        };
        let applying = candidates.iter().filter(|(_, applies)| *applies).map(|(id, _)| *id);
        let cited = self.rules.iter().map(String::as_str).filter(bears);
        cited.chain(applying).next().unwrap_or("COM-1").to_owned()
    }

    /// Each rule that is about one sort of question, the most specific first, and whether this
    /// question is of that sort.
    fn candidates(
        &self,
        request: &Request,
        variable: Option<&Variable>,
    ) -> Vec<(&'static str, bool)> {
        let get = request.gets().pop();
        let reads = |test: &dyn Fn(&Get) -> bool| get.is_some_and(test);
        let into = get.and_then(|get| get.into.as_ref());
        let operator = get.and(variable).and_then(|variable| variable.blocks()[0].operator);
        let is_attributes = *request == Request::Attributes;
        let is_statistics = matches!(request, Request::Statistics { .. });
        let is_list = *request == Request::Variables;
        let is_count = *request == Request::CountSteps;
        let variable = variable.filter(|_| !is_statistics);
        let (element, kind) = (variable.map(Variable::element), variable.map(Variable::placement));
        let mut candidates = vec![
            ("ATT-1", is_attributes),
            ("ATT-2", is_attributes),
            ("ATT-3", is_attributes),
            ("ATT-4", is_attributes),
            ("STA-1", is_statistics),
            ("STA-2", is_statistics),
            ("STA-3", is_statistics),
            ("VAR-2", is_list),
            ("VAR-1", is_list),
            ("OP-2", operator.is_some_and(|operator| operator.accuracy.is_some())),
            ("OP-1", operator.is_some()),
            ("BUF-4", into.is_some_and(|buffer| buffer.memory == Memory::Cuda)),
            ("BUF-2", into.is_some()),
            ("SEL-3", reads(&|get| get.steps.is_some())),
            ("SEL-2", reads(&|get| get.block.is_some())),
            ("VAR-14", reads(&|get| get.field.is_some())),
            ("VAR-10", element == Some(Type::String)),
            (
                "VAR-11",
                self.order == Order::ColumnMajor && variable.is_some_and(Variable::is_array),
            ),
            ("VAR-9", kind == Some(&Placement::LocalValue)),
            ("VAR-8", kind == Some(&Placement::GlobalValue)),
            ("VAR-7", matches!(kind, Some(Placement::JoinedArray { .. }))),
            ("VAR-6", kind == Some(&Placement::LocalArray)),
            ("SEL-1", reads(&|get| get.block.is_none())),
            ("VAR-5", matches!(kind, Some(Placement::GlobalArray { .. }))),
            ("VAR-3", get.is_some()),
            ("VAR-4", matches!(request, Request::Blocks(_))),
        ];
        // These decide which steps there are, and what they hold.
        let of_steps = ["COM-1", "COM-4", "COM-5", "IDX-5", "VAR-12", "VAR-13", "USE-8"];
        candidates.extend(of_steps.map(|id| (id, true)).iter().filter(|_| is_count || is_list));
        // These hold for the dataset as a whole too.
        candidates.retain(|&(id, applies)| applies || !matches!(id, "VAR-11" | "VAR-1"));
        candidates
    }
}
