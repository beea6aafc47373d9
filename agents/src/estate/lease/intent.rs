//! Whether a typed message asks for a review, or only mentions a lease in a question of law.

use super::parts::Parts;
use super::words::Folded;

/// `follows_review` says that the last turn was a review, after which a clause needs no request.
pub(super) fn asks_for_review(parts: &Parts<'_>, follows_review: bool) -> bool {
    let lease = &parts.lease;
    let own = Folded::new(&parts.framing);
    // "계약서 작성해줘"
    if own.has("drafting") && !own.has("request") {
        return false;
    }
    // "계약서 검토해줘", but not "계약서에서 뭘 확인해줘야 해요?"
    if parts.names_document && own.has("request") && !own.has("how_to") {
        return is_true_request(parts, &own);
    }
    // "특약에 '전입신고를 하지 않는다'고 써있어요"
    if parts.has_quotation {
        return parts.names_document || follows_review || lease.count("formal_party") > 0;
    }

    let wants_verdict = own.has("request") || own.has("verdict") || own.has("written");
    let asks_nothing_else = wants_verdict || !own.has("question");
    let binding_count = lease.count("binding");
    let has_contract_style = binding_count > 0 && lease.count("lease_matter") > 0;
    if has_contract_style {
        if is_pasted_lease(parts, &own, binding_count) {
            return true;
        }
        // "임차인은 전입신고를 하지 않는다."
        if lease.count("formal_party") > 0 || follows_review {
            return asks_nothing_else || lease.takes_a_right();
        }
    }

    // A clause in the person's own words is reviewed if it takes a right away. Any other is
    // better answered as a question of law. A list is in note form: "기간 1년, 연장 불가".
    let is_list = lease.count("finished") > 1 && !names_other_paper(parts);
    let is_expected = parts.names_document || follows_review || is_list || own.has("request");
    is_expected && asks_nothing_else && lease.takes_a_right()
}

/// "계약서를 안 썼는데 문제 없나요?" has the words of a request, and is a question of law.
fn is_true_request(parts: &Parts<'_>, own: &Folded) -> bool {
    let lease = &parts.lease;
    let is_plain = own.has("plain_request") && !names_other_paper(parts);
    let has_clauses =
        lease.count("binding") > 0 || parts.has_quotation || lease.count("finished") > 1;
    is_plain || has_clauses || lease.takes_a_right()
}

/// Numbered clauses, or several lines in a contract's style, are a lease however the person asks.
fn is_pasted_lease(parts: &Parts<'_>, own: &Folded, binding_count: usize) -> bool {
    let lease = &parts.lease;
    let is_numbered = lease.clauses.iter().any(|clause| clause.number.is_some());
    if is_numbered && binding_count > 1 {
        return true;
    }
    let has_several = lease.clauses.len() > 1 && lease.count("laid_down") > 1;
    // A story may be told in the same style, and ends in "어떻게 하죠?"
    let is_story = own.has("what_to_do") && !own.has("document");
    has_several && !is_story && (own.has("document") || lease.takes_a_right())
}

/// Whether the message speaks of another document or of prices: 등기부, 매매계약, 시세.
fn names_other_paper(parts: &Parts<'_>) -> bool {
    Folded::new(parts.message).has("other_paper")
}
