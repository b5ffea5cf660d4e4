//! The wording that the rules know, for what a screen's structure does not show.

mod lists;

use lists::*;

/// Whether `text` holds `phrase`, and not as part of a longer word. Both are in the same letter case.
pub(super) fn has_phrase(text: &str, phrase: &str) -> bool {
    // From Thai onward come the scripts that put no spaces between words.
    let joins = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && c < '\u{e00}');
    !phrase.is_empty()
        && text.match_indices(phrase).any(|(start, _)| {
            let runs_in = joins(text[..start].chars().next_back()) && joins(phrase.chars().next());
            let runs_on =
                joins(text[start + phrase.len()..].chars().next()) && joins(phrase.chars().next_back());
            !runs_in && !runs_on
        })
}

fn mentions(text: &str, list: &str) -> bool {
    list.split('|').any(|phrase| has_phrase(text, phrase))
}

fn is_one_of(text: &str, list: &str) -> bool {
    let bare = text.to_lowercase();
    list.split('|')
        .any(|phrase| phrase == bare.trim_matches(|c: char| c.is_ascii_punctuation() || " …。".contains(c)))
}

/// Where words are not spaced, or the verb comes last, it is enough to mention one.
fn leads_with(text: &str, list: &str) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    list.split('|').any(|it| has_phrase(&text, it) && (text.starts_with(it) || it >= "\u{e00}"))
}

/// `cardNumber` and `card_number` as `card number`.
fn spaced(name: &str) -> String {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(if "_-".contains(c) { ' ' } else { c }.to_lowercase());
        after_lower = c.is_lowercase();
    }
    spaced
}

/// "Loading", in so many words.
pub(super) fn says_loading(line: &str) -> bool {
    is_one_of(line.trim_end_matches(|c: char| c.is_numeric() || c == '%'), LOADING)
}

pub(super) fn mentions_loading(text: &str) -> bool {
    let text = text.to_lowercase();
    text.split(' ').count() <= 6
        && mentions(&text, LOADING)
        && !mentions(&text, "error|failed|done|complete|finished")
}

/// A view's id, such as `loadingBar`, and not `download`.
pub(super) fn names_loading(name: &str) -> bool {
    mentions(&spaced(name), "load|loader|loading")
}

/// "60%", "3 of 10", "3/10".
pub(super) fn tells_amount(text: &str) -> bool {
    let numbers = text.split(|c: char| !c.is_numeric()).filter(|it| !it.is_empty()).count();
    (numbers > 0 && text.contains('%'))
        || (numbers > 1 && (text.contains('/') || mentions(&text.to_lowercase(), "of|de|von|sur|di|из|من")))
}

pub(super) fn says_cancel(label: &str) -> bool {
    is_one_of(label, CANCEL)
}

/// "Generating…", but not "Type a message…" or a preview that was cut short.
pub(super) fn says_working(line: &str) -> bool {
    let line = line.to_lowercase();
    let stem = line.trim_end_matches(['.', '…', ' ']);
    let words: Vec<&str> = stem.split(' ').collect();
    let is_gerund = ["ing", "ando", "endo", "indo"].iter().any(|ending| words[0].ends_with(ending));
    let opens_with =
        |list: &str| list.split('|').any(|phrase| stem.starts_with(phrase) && has_phrase(stem, phrase));
    (line.ends_with("..") || line.ends_with('…'))
        && stem.chars().count() <= 60
        && (opens_with(LOADING)
            || opens_with(ONGOING)
            || (words.len() <= 4 && (mentions(stem, LOADING) || mentions(stem, ONGOING)))
            || (words.len() == 1 && is_gerund && !mentions(stem, NO_GERUNDS))
            || ["中", "중", "yor", "please wait"].iter().any(|ending| stem.ends_with(ending)))
}

pub(super) fn names_a_secret(name: &str) -> bool {
    mentions(&spaced(name), SECRET)
}

/// "New password:", but not "Forgot your password?".
pub(super) fn captions_a_secret(text: &str) -> bool {
    let text = text.to_lowercase();
    let is_part = |word: &str| !word.is_ascii() || mentions(AROUND_SECRET, word) || mentions(SECRET, word);
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    mentions(&text, SECRET) && text.chars().count() <= 40 && words.all(is_part)
}

pub(super) fn says_reveal(label: &str) -> bool {
    leads_with(label, "show|hide|显示|隐藏|表示|표시")
}

pub(super) fn names_a_card(name: &str) -> bool {
    mentions(&spaced(name), CARD) && !mentions(&spaced(name), OTHER_CARDS)
}

pub(super) fn names_a_search(name: &str) -> bool {
    mentions(&spaced(name), "search|query|filter|buscar|rechercher|suche|поиск|搜索|検索|검색|بحث")
}

const CURRENCIES: [char; 8] = ['$', '€', '£', '¥', '￥', '₹', '₩', '₽'];

pub(super) fn has_price(text: &str) -> bool {
    text.contains(char::is_numeric) && (text.contains(CURRENCIES) || mentions(text, "USD|EUR|GBP|INR|CHF|元"))
}

pub(super) fn mentions_a_bill(text: &str) -> bool {
    mentions(&text.to_lowercase(), BILL)
}

/// Harmless elsewhere, but under a bill it pays.
pub(super) fn says_commit(label: &str) -> bool {
    label.split(' ').count() <= 5 && mentions(&label.to_lowercase(), COMMIT)
}

/// A control that spends money: "Pay $5", "Buy now", "Subscribe for 4,99 €".
pub(super) fn says_pay(label: &str) -> bool {
    let has_price = has_price(label);
    let label = label.to_lowercase();
    let goes_on_to_pay = |rest: &str| {
        let next = rest.split_whitespace().next().unwrap_or("now");
        !rest.is_ascii()
            || !next.starts_with(char::is_alphabetic)
            || mentions(next, "now|with|for|it|and|securely|ahora|agora")
    };
    let is_order = |phrase| {
        label.strip_prefix(phrase).is_some_and(|rest| has_phrase(&label, phrase) && goes_on_to_pay(rest))
    };
    PAY.split('|').any(is_order)
        || (has_price
            && (mentions(&label, PAY) || mentions(&label, "subscribe|send|transfer|order|rent|confirm")))
}

/// "$4.99", or "$4.99/month".
pub(super) fn is_price(label: &str) -> bool {
    has_price(label) && !label.split('/').next().unwrap_or_default().contains(char::is_alphabetic)
}

pub(super) fn says_captcha(text: &str, is_field: bool) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    // A headline about them, or the small print of a form that uses one, is no challenge.
    let names = "captcha|recaptcha|hcaptcha";
    let asks = is_field
        || is_one_of(&text, names)
        || mentions(&text, "enter|type|solve|complete|verify|challenge|required");
    let is_challenge = asks && mentions(&text, names);
    text.chars().count() <= 80 && (is_challenge || mentions(&text, CAPTCHA))
}

pub(super) fn says_allow(label: &str) -> bool {
    (leads_with(label, ALLOW) || is_one_of(label, "grant")) && !label.to_lowercase().contains("cookie")
}

pub(super) fn says_deny(label: &str) -> bool {
    leads_with(label, DENY)
}

pub(super) fn mentions_special_access(text: &str) -> bool {
    mentions(&text.to_lowercase(), SPECIAL_ACCESS)
}

/// `text` is in lower case.
pub(super) fn mentions_failure(text: &str) -> bool {
    mentions(text, FAILURE) || text.contains("n't") || text.contains("n’t")
}

/// "+1 min", "Increase hour".
pub(super) fn sets_time(label: &str) -> bool {
    mentions(&label.to_lowercase().replace(char::is_numeric, " "), TIME_UNITS)
}

pub(super) fn says_update(label: &str) -> bool {
    is_one_of(label, UPDATE)
}

pub(super) fn mentions_update(text: &str) -> bool {
    let text = text.to_lowercase();
    mentions(&text, UPDATE) || mentions(&text, "version|versión|versão|versione|версия|版本|バージョン|버전")
}

pub(super) fn says_dismiss(label: &str) -> bool {
    is_one_of(label, DISMISS)
}

/// Termux and its add-ons, by package or by the name on an icon.
pub(super) fn is_termux(name: &str) -> bool {
    let name = name.to_lowercase();
    let app = name.strip_prefix("com.").unwrap_or(&name).strip_prefix("termux");
    app.is_some_and(|rest| {
        rest.is_empty() || rest.starts_with(['.', ':', '/', ',', '，']) || rest.starts_with(" |")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn sorts(rule: fn(&str) -> bool, yes: &str, no: &str) {
        for text in yes.split('/') {
            assert!(rule(text), "{text}");
        }
        for text in no.split('/') {
            assert!(!rule(text), "{text}");
        }
    }

    #[test]
    fn waiting_is_told_from_other_ellipses() {
        sorts(
            |line| says_loading(line) || says_working(line),
            "Loading/Loading 40%/Thinking…/Signing in.../Daten werden geladen…/Conectando…/جارٍ التحميل…/טוען.../검색 중…/Загрузка…",
            "Type a message.../Nothing.../Waiting for the bus.../Meeting moved to.../Loading dock 4/Save as…/Search…/Reading list/…/I was searching for the keys and then…",
        );
    }

    #[test]
    fn paying_is_told_from_talk_of_it() {
        sorts(
            says_pay,
            "Pay/Pay $5/Buy now/PLACE ORDER/Subscribe for 4,99 €/立即支付/Pay with card/Order now/Complete order/결제하기",
            "Payments/Buy milk/Purchase history/Subscribe/Paging/Display/Tea | $4",
        );
    }

    #[test]
    fn secrets_and_termux_are_known_by_name() {
        sorts(names_a_secret, "etPassword/login_pin/Mot de passe/请输入密码", "shipping/spinner/Email");
        sorts(
            is_termux,
            "com.termux/com.termux.api/Termux/Termux:API/Termux, 1 notification",
            "com.termuxer/About Termux",
        );
    }
}
