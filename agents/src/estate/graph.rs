//! The assistant as a graph:
//!
//! ```text
//! understand → judge → check_quality → confirm → teams (search, then analysis or document) → respond → remember

//!      └─ off topic or unclear ───────────────────────────────────────────────────────────────┘
//! ```

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;
use stepgraph::{Context, Graph, Node, NodeResult, START, State, node};

use super::answer::{self, Findings, Turn};
use super::blanks::Blanks;
use super::finance::Limits;
use super::language::Language;
use super::lease::checked_text;
use super::need::{Found, Need};
use super::query::{View, month_at};
use super::source::Sources;
use super::understand::{self, Focus, Planned, Setting, Told, Understanding};
use super::{Intent, Reply};
use crate::fall_back;
use crate::memory::{Memory, Recalled, Remembering, Slot, Transcript, Turn as Said};
use crate::model::{Chat, Message, Request};
use crate::reuse::{Changes, Evidence, Plan, Reuse, Reusing, Wording};
use crate::supervisor::Supervisor;

pub(super) const NAME: &str = "estate";

/// Enough for a pasted lease.
pub(super) const MAX_MESSAGE: usize = 100_000;

const EXAMPLES: [&str; 3] = [
    "강남구 아파트 전세 시세",
    "전세 계약 갱신을 요구할 수 있나요?",
    "Compare apartment prices in Seocho and Songpa",
];

#[derive(State, Clone, Default)]
#[state(migrations = crate::assistants::turn::migrations)]
pub(super) struct Conversation {
    #[state(upsert)]
    pub messages: Vec<Message>,
    /// Whom the latest input named.
    pub user: Option<String>,
    /// Whose thread this is. A turn that names anyone else fails.
    pub first_user: Option<String>,
    #[state(append)]
    transcript: Transcript,
    #[state(per_run)]
    context: Recalled,
    pub understanding: Understanding,
    pub focus: Focus,
    pub plan: Plan<Need>,
    #[state(upsert)]
    evidence: Vec<Evidence<Need, Found>>,
    /// The warnings about the data that this thread has been given.
    #[state(append)]
    warned: Vec<String>,
    #[state(per_run)]
    findings: Findings,
    #[state(per_run)]
    pub reply: Reply,
}

impl Reusing<Sources> for Conversation {
    fn fields(&self) -> (&Plan<Need>, &[Evidence<Need, Found>]) {
        (&self.plan, &self.evidence)
    }

    fn changes(update: &mut ConversationUpdate) -> Changes<'_, Need, Found> {
        (&mut update.plan, &mut update.evidence)
    }

    fn wording(&self) -> Option<Wording> {
        Some(answer::wording(&self.turn()))
    }
}

impl Remembering for Conversation {
    fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    fn user(&self) -> Option<&str> {
        self.first_user.as_deref().or(self.user.as_deref())
    }

    fn question(&self) -> &str {
        crate::assistants::turn::question(&self.messages)
    }

    /// Pins the places and the kind of home, for the user's next conversation to begin with.
    fn exchange(&self) -> Vec<Said> {
        let mut asked = Said::new("User", opening(self.question()));
        if !self.reply.market.is_empty() {
            let places: Vec<_> = self
                .reply
                .market
                .iter()
                .map(|figures| &*figures.region)
                .collect();
            let interest = json!(self.focus.interest());
            asked = asked.slot(
                Slot::new("interest", places.join(", "))
                    .pinned()
                    .data(interest),
            );
        }
        vec![
            asked,
            Said::new(
                "Assistant",
                opening(self.reply.text.lines().next().unwrap_or_default()),
            ),
        ]
    }

    fn with_context(context: Recalled) -> ConversationUpdate {
        Self::update().context(context)
    }

    fn with_turns(turns: Vec<Said>) -> ConversationUpdate {
        Self::update().transcript(turns)
    }
}

impl Conversation {
    pub(super) fn turn(&self) -> Turn<'_> {
        let results = self.plan.results(&self.evidence).collect();
        Turn {
            message: self.question(),
            understanding: &self.understanding,
            focus: &self.focus,
            results,
        }
    }

    /// The warnings that come with this turn's evidence and have not been given yet.
    fn new_warnings(&self) -> Vec<String> {
        let results = self.plan.results(&self.evidence);
        let found = results.filter_map(|(_, held)| held.found.as_ref().ok());
        let mut new = Vec::new();
        for warning in found.flat_map(|found| &found.warnings) {
            if !self.warned.contains(warning) && !new.contains(warning) {
                new.push(warning.clone());
            }
        }
        new
    }

    fn is_about_a_contract(&self) -> bool {
        matches!(
            self.understanding.intent,
            Intent::ContractReview | Intent::ContractCreation
        )
    }
}

pub(super) fn build(
    sources: Arc<Sources>,
    reuse: Reuse<Sources>,
    model: Option<Chat>,
) -> stepgraph::Result<Graph<Conversation>> {
    let analyse = Analyse {
        sources: sources.clone(),
    };
    let teams = Supervisor::new()
        .team("search", reuse.search()?, &[], |state: &Conversation| {
            !state.plan.decisions().is_empty()
        })
        .team("analysis", analyse, &["search"], |state| {
            !state.is_about_a_contract()
        })
        .team(
            "document",
            Document,
            &["search"],
            Conversation::is_about_a_contract,
        )
        .build("teams")?;

    let mut graph = Graph::builder(NAME);
    graph.describe(
        "Answers questions on Korean housing: prices, loans, a deposit's risk, leases and the law.",
    );
    for example in EXAMPLES {
        graph.example(json!({ "messages": example }));
    }
    let respond = graph.node(Respond {
        sample: sources.data.is_sample(),
        model: model.clone(),
    });
    let (memory, has_model) = (
        model
            .iter()
            .cloned()
            .fold(Memory::new(NAME), Memory::summarizer),
        model.is_some(),
    );
    let remember = graph.node(memory.remember_node());
    let understand = graph.node(Understand {
        sources,
        model,
        memory: memory.clone(),
    });
    let (tiers, teams) = (reuse.tiers(&mut graph), graph.node(teams));
    // Only a model reads the context.
    if has_model {
        let context = graph.node(memory.context_node());
        graph.edge(START, context).edge(context, understand);
    } else {
        graph.edge(START, understand);
    }
    let has_work = |state: &Conversation| {
        let understanding = &state.understanding;
        !understanding.asks_place
            && !matches!(understanding.intent, Intent::Irrelevant | Intent::Unclear)
    };
    graph.conditional(understand, has_work, |work| {
        if work { tiers.first } else { respond }.into()
    });
    graph
        .edge(tiers.last, teams)
        .edge(teams, respond)
        .edge(respond, remember);
    graph.build()
}

#[derive(Node)]
#[node(state = Conversation)]
struct Understand {
    sources: Arc<Sources>,
    memory: Memory,
    model: Option<Chat>,
}

impl Understand {
    async fn run(&self, state: &Conversation, ctx: &Context) -> NodeResult<ConversationUpdate> {
        let user =
            crate::assistants::turn::user(state.first_user.as_deref(), state.user.as_deref())?;
        let message = checked_text(&state.messages, MAX_MESSAGE)?;
        let places = self.sources.gazetteer().await;
        if let Err(error) = &places {
            fall_back(ctx, "places", "keywords", error).await?;
        }
        let setting = Setting {
            gazetteer: &places.unwrap_or_default(),
            earlier: &self.earlier_focus(state, ctx).await?,
            this_month: month_at(ctx.now()),
        };
        let mut planned = understand::plan(&message, setting, None);
        let mut counted = state.plan.clone();
        // Where the rules have read everything, a model could only make the figures differ.
        let understanding = &planned.understanding;
        let is_unclear = matches!(understanding.intent, Intent::Irrelevant | Intent::Unclear)
            && !understanding.asks_place;
        let is_unsure = is_unclear || understanding.market && !planned.unread.is_empty();
        if let Some(model) = self.model.as_ref().filter(|_| is_unsure) {
            let question = json!({
                "context": state.context.text,
                "message": opening(&message),
                "unread": planned.unread,
            });
            let request = Request::instruct(understand::INSTRUCTIONS, question.to_string());
            match model
                .typed::<Told>(ctx, "intent", request.answer_tokens(300))
                .await
            {
                Ok((told, reply)) => {
                    counted.count_model_call(reply.cached);
                    planned = understand::plan(&message, setting, Some(&told));
                    if is_unclear {
                        // A misreading must not steer later turns.
                        planned.focus.intent = setting.earlier.intent;
                    }
                }
                Err(error) => fall_back(ctx, "understand", "rules", error).await?,
            }
        }
        let Planned {
            understanding,
            focus,
            needs,
            refers_back,
            ..
        } = planned;
        let update = Conversation::update()
            .first_user(user)
            .understanding(understanding)
            .focus(focus);
        Ok(update.plan(counted.next(needs).referring_back(refers_back)))
    }

    /// The thread's focus, or in a new thread the one with which its user left off.
    async fn earlier_focus(&self, state: &Conversation, ctx: &Context) -> NodeResult<Focus> {
        if !state.transcript.turns().is_empty() {
            return Ok(state.focus.clone());
        }
        let facts = self.memory.recollect(ctx, state.user()).await?.facts;
        let remembered = facts
            .into_iter()
            .find_map(|slot| serde_json::from_value(slot.data).ok());
        Ok(remembered.unwrap_or_else(|| state.focus.clone()))
    }
}

fn opening(message: &str) -> String {
    message.chars().take(500).collect()
}

#[derive(Node)]
#[node(state = Conversation)]
struct Analyse {
    sources: Arc<Sources>,
}

impl Analyse {
    async fn run(&self, state: &Conversation, _: &Context) -> NodeResult<ConversationUpdate> {
        let findings = state
            .turn()
            .analyse(|| Limits::load(self.sources.data.folder()));
        let mut focus = state.focus.clone();
        // A region without data must not inherit another's price.
        if !findings.market.is_empty() || focus.loan_is_placed {
            let last = findings.market.iter().rfind(|figures| figures.count > 0);
            focus.last_mean = last.map(|figures| figures.mean);
        }
        Ok(Conversation::update().focus(focus).findings(findings))
    }
}

#[node]
async fn document(state: &Conversation) -> NodeResult<ConversationUpdate> {
    Ok(Conversation::update().findings(state.turn().document()))
}

#[derive(Node)]
#[node(state = Conversation)]
struct Respond {
    sample: bool,
    model: Option<Chat>,
}

impl Respond {
    async fn run(&self, state: &Conversation, ctx: &Context) -> NodeResult<ConversationUpdate> {
        let (mut findings, mut plan) = (state.findings.clone(), state.plan.clone());
        if let Some(model) = self
            .model
            .as_ref()
            .filter(|_| !findings.paragraphs.is_empty() && !state.is_about_a_contract())
        {
            let language = if state.understanding.language == Language::Korean {
                "Korean"
            } else {
                "English"
            };
            let instructions = format!(
                "Sum up these findings in two plain sentences of {language}. \
                 A blank such as {{1}} stands for a figure or a name. Copy blanks and figures exactly, and add none."
            );
            let facts = findings.paragraphs.join("\n");
            let blanks = match state.understanding.intent {
                Intent::LegalConsult => Blanks::none(&facts),
                _ => Blanks::new(&facts, &state.turn())?,
            };
            match model
                .quiet_reply(
                    ctx,
                    "wording",
                    &Request::instruct(instructions, &blanks.text).answer_tokens(200),
                )
                .await
            {
                Ok(reply) => {
                    plan.count_model_call(reply.cached);
                    // The summary only leads in. The computed text follows it unchanged.
                    match blanks.fill(reply.message.content.trim()) {
                        Some(summary) if is_faithful(&summary, &facts) => {
                            findings.paragraphs.insert(0, summary)
                        }
                        _ => {
                            fall_back(
                                ctx,
                                "respond",
                                "rules",
                                "the model's summary has figures of its own, or none",
                            )
                            .await?
                        }
                    }
                }
                Err(error) => fall_back(ctx, "respond", "rules", error).await?,
            }
        }
        let mut reply = answer::reply(&state.turn(), &plan, findings, self.sample);
        let warnings = state.new_warnings();
        reply.warnings.extend_from_slice(&warnings);
        Ok(Conversation::update()
            .warned(warnings)
            .messages([message_of(&reply, state.focus.view)])
            .reply(reply)
            .plan(plan))
    }
}

/// Charts go with the text, for the inspector.
fn message_of(reply: &Reply, view: View) -> Message {
    let mut message = Message::assistant(&reply.text);
    let charts = answer::charts(reply, view);
    if !charts.is_empty() {
        message.metadata.insert("charts".into(), json!(charts));
    }
    message
}

/// Whether a summary has figures, and only such as the facts have, each with its unit.
fn is_faithful(summary: &str, facts: &str) -> bool {
    static FIGURE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(?:[0-9][0-9,.]*[0-9]|[0-9])(?:%|건|조|㎡| ?[mb]illion)?")
            .expect("valid")
    });
    let figures = |text: &str| {
        let sums = super::amount::amounts(&text.to_lowercase())
            .into_iter()
            .map(|amount| format!("₩{}", amount.won));
        sums.chain(FIGURE.find_iter(text).map(|figure| figure.as_str().into()))
            .collect::<HashSet<String>>()
    };
    let said = figures(summary);
    !said.is_empty() && said.is_subset(&figures(facts)) && summary.chars().count() <= 600
}
