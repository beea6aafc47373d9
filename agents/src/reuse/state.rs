//! The trait through which the reuse nodes reach their two fields of an application's state.

use stepgraph::State;
use stepgraph::state::{Change, Edit};

use super::{Evidence, Plan, Source, Wording};

/// A state that has a [`Plan`], and a list of [`Evidence`] marked `#[state(upsert)]`.
pub trait Reusing<D: Source>: State {
    /// Returns the state's plan and its evidence.
    fn fields(&self) -> Fields<'_, D::Need, D::Found>;

    /// Returns the fields of an update that change the plan and the evidence.
    fn changes(update: &mut Self::Update) -> Changes<'_, D::Need, D::Found>;

    /// Words the question about the needs that the plan leaves to the person. It must give the same
    /// for the same state, since a question that changes is asked anew.
    fn wording(&self) -> Option<Wording> {
        None
    }
}

/// A [`Reusing`] state's plan and evidence.
pub type Fields<'a, N, F> = (&'a Plan<N>, &'a [Evidence<N, F>]);

/// The changes to a [`Reusing`] state's plan and evidence.
pub type Changes<'a, N, F> = (
    &'a mut Change<Plan<N>>,
    &'a mut Change<Vec<Evidence<N, F>>, Edit<Evidence<N, F>>>,
);

/// Returns an update that replaces the plan and changes nothing else.
pub(super) fn plan_update<D: Source, S: Reusing<D>>(plan: Plan<D::Need>) -> S::Update {
    let mut update = S::Update::default();
    let (plan_change, _) = S::changes(&mut update);
    plan_change.set(plan);
    update
}

/// Adds an edit of the evidence to `update`.
pub(super) fn edit_evidence<D: Source, S: Reusing<D>>(
    update: &mut S::Update,
    edit: Edit<Evidence<D::Need, D::Found>>,
) {
    let (_, evidence_change) = S::changes(update);
    evidence_change.push(edit);
}
