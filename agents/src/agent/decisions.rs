//! A person's decision on a call, in our form and in that of LangChain's front ends.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;

/// A person's decision on a tool call.
///
/// As JSON it is `"approve"`, `{"edit": arguments}` or `{"reject": reason}`. LangChain's
/// `{"decisions": [decision]}` is read too.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Approval {
    /// Make the call.
    Approve,
    /// Make it with these arguments instead. If they do not fit its type, the question is asked again.
    Edit(Json),
    /// Do not make it, and give the model this reason.
    Reject(String),
    /// An edit in LangChain's form, which names the tool. If that is another tool than the one that was
    /// called, the question is asked again.
    #[doc(hidden)]
    #[schemars(skip)]
    EditNamed {
        /// The tool's name.
        name: String,
        /// The new arguments.
        args: Json,
    },
}

/// Reads an [`Approval`] in our own form.
#[derive(Deserialize)]
#[serde(remote = "Approval", rename_all = "snake_case")]
enum OwnForm {
    Approve,
    Edit(Json),
    Reject(String),
    EditNamed { name: String, args: Json },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Decision {
    Approve,
    Edit { edited_action: Action },
    Reject { message: Option<String> },
}

#[derive(Deserialize)]
struct Action {
    name: String,
    args: Json,
}

impl<'de> Deserialize<'de> for Approval {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Json::deserialize(deserializer)?;
        let approval = match json.get("decisions") {
            Some(decisions) => from_decisions(decisions),
            None => OwnForm::deserialize(json),
        };
        approval.map_err(D::Error::custom)
    }
}

fn from_decisions(decisions: &Json) -> serde_json::Result<Approval> {
    let decisions = Vec::<Decision>::deserialize(decisions)?;
    let Ok([decision]) = <[Decision; 1]>::try_from(decisions) else {
        let message = "each call is a question of its own, and takes one decision";
        return Err(serde_json::Error::custom(message));
    };
    Ok(match decision {
        Decision::Approve => Approval::Approve,
        Decision::Edit {
            edited_action: Action { name, args },
        } => Approval::EditNamed { name, args },
        Decision::Reject { message } => Approval::Reject(message.unwrap_or_default()),
    })
}
