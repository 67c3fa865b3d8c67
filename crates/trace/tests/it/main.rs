//! The headers, by the rules of W3C Trace Context and W3C Baggage.

use a2akit_core::{ErrorKind, Result};
use a2akit_trace::{Lineage, MAX_HOPS};
use http::{HeaderMap, HeaderName, HeaderValue};

const IDS: &str = "5d0c1a7e93b24f68a1c4e7f20b9d3856-7c3e91a04fd25b68";

fn read(pairs: &[(&'static str, &str)]) -> Result<Lineage> {
    let header = |(name, value): &(&'static str, &str)| {
        let value = HeaderValue::from_bytes(value.as_bytes()).unwrap();
        (HeaderName::from_static(name), value)
    };
    Lineage::incoming(&pairs.iter().map(header).collect())
}

fn written(lineage: &Lineage, name: &str) -> Option<String> {
    let mut headers = HeaderMap::new();
    lineage.write_trace(&mut headers);
    lineage.write_hops(&mut headers);
    lineage.write_baggage(&mut headers);
    (headers.get(name)).map(|value| value.to_str().unwrap().to_owned())
}

fn passed_on(pairs: &[(&'static str, &str)], name: &str) -> Option<String> {
    written(&read(pairs).unwrap(), name)
}

#[test]
fn a_valid_parent_passes_unchanged_and_a_later_version_is_downgraded() {
    for (received, flags) in [
        (format!("00-{IDS}-01"), "01"),
        (format!("00-{IDS}-00"), "00"),
        (format!("\t00-{IDS}-03 "), "03"),
        (format!("cc-{IDS}-09"), "01"),
        (format!("cc-{IDS}-01-more-to-come"), "01"),
    ] {
        let sent = passed_on(&[("traceparent", &received)], "traceparent");
        assert_eq!(sent, Some(format!("00-{IDS}-{flags}")), "{received}");
    }
}

#[test]
fn an_invalid_parent_is_ignored_with_its_state() {
    let valid = format!("00-{IDS}-01");
    for received in [
        String::new(),
        format!("ff-{IDS}-01"),
        format!("0-{IDS}-01"),
        format!("00-{IDS}"),
        format!("00-{IDS}-1"),
        format!("00-{IDS}-+1"),
        format!("00-{IDS}-01-"),
        format!("00-{IDS}-é"),
        format!("cc-{IDS}-01.more"),
        valid.to_uppercase(),
        format!("00-{:032}-{}-01", 0, &IDS[33..]),
        format!("00-{}-{:016}-01", &IDS[..32], 0),
    ] {
        let lineage = read(&[("traceparent", &received), ("tracestate", "a=1")]).unwrap();
        assert_eq!(lineage.trace_id(), None, "{received}");
        assert_eq!(written(&lineage, "tracestate"), None);
    }
    let twice = read(&[("traceparent", &valid), ("traceparent", &valid)]);
    assert_eq!(twice.unwrap().trace_id(), None);
}

#[test]
fn state_is_combined_in_order_and_never_spoils_the_parent() {
    let parent = format!("00-{IDS}-01");
    let state = |first: &str, second: &str| {
        let headers = [
            ("traceparent", &*parent),
            ("tracestate", first),
            ("tracestate", second),
        ];
        assert_eq!(passed_on(&headers, "traceparent").as_ref(), Some(&parent));
        passed_on(&headers, "tracestate")
    };
    assert_eq!(state("b=2, 1t@s= x", "a=1").unwrap(), "b=2, 1t@s= x,a=1");
    let list = |count| (0..count).map(|n| format!("k{n}=v")).collect::<Vec<_>>();
    assert!(state(&list(31).join(","), "a=1").is_some());
    let (too_many, too_long) = (list(32).join(","), format!("k={}", "v".repeat(257)));
    for invalid in ["A=1", "b", "b=", "b=1=2", "b=é", &too_many, &too_long] {
        assert_eq!(state(invalid, "a=1"), None, "{invalid}");
    }
    assert_eq!(state("", " "), None);
}

#[test]
fn baggage_keeps_valid_members_with_their_properties() {
    let lineage = read(&[
        (
            "baggage",
            "budget = 40;unit=cents;soft, no value, bad=\"x\"",
        ),
        ("baggage", "note=caf%C3%A9%20a=b,=1"),
    ]);
    let lineage = lineage.unwrap();
    assert_eq!(lineage.baggage("budget").unwrap(), "40");
    assert_eq!(lineage.baggage("note").unwrap(), "café a=b");
    let sent = written(&lineage, "baggage").unwrap();
    assert_eq!(sent, "budget = 40;unit=cents;soft,note=caf%C3%A9%20a=b");
    assert!(!format!("{lineage:?}").contains("budget"));
}

#[test]
fn baggage_is_bounded_by_whole_members() {
    let full = format!("k={}", "v".repeat(8190));
    let list = format!("{full},late=1");
    assert_eq!(passed_on(&[("baggage", &list)], "baggage").unwrap(), full);
    let lineage = read(&[("baggage", &full)]).unwrap();
    assert!(lineage.with_baggage("late", "1").is_err());
    assert!(lineage.with_baggage("k", "short").is_ok());
    assert!(Lineage::default().with_baggage("a key", "1").is_err());
}

#[test]
fn any_text_stays_one_baggage_value_through_headers_and_storage() {
    let mut random = fastrand::Rng::with_seed(8);
    let letters: Vec<_> = "a=,; \t\r\n\"\\%+é\u{7f}\0😀".chars().collect();
    for _ in 0..500 {
        let letter = |_| random.choice(&letters).unwrap();
        let value: String = (0..12).map(letter).collect();
        let lineage = Lineage::new_trace().with_baggage("k", "old").unwrap();
        let lineage = lineage.with_baggage("k", &value).unwrap();
        assert_eq!(Lineage::restore(&lineage.save()), lineage);
        let received = read(&[("baggage", &written(&lineage, "baggage").unwrap())]);
        assert_eq!(received.unwrap().baggage("k").unwrap(), value);
    }
}

#[test]
fn hops_count_up_to_the_limit() {
    let hops = |count: &str| read(&[("a2akit-hops", count)]).map(|lineage| lineage.hops());
    assert_eq!(written(&Lineage::default(), "a2akit-hops"), None);
    assert_eq!(passed_on(&[], "a2akit-hops").unwrap(), "1");
    assert_eq!(hops("3, 5").unwrap(), 6);
    assert_eq!(hops("16").unwrap(), MAX_HOPS + 1);
    for (count, cause) in [("17", "loop"), ("99999999999", "loop"), ("-1", "number")] {
        let error = hops(count).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidRequest);
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn the_stored_form_stays_readable() {
    let lineage = Lineage::restore(&format!("3\n00-{IDS}-01\na=1\nbudget=40"));
    assert_eq!(lineage.hops(), 3);
    assert_eq!(lineage.trace_id().unwrap().to_string(), IDS[..32]);
    assert_eq!(written(&lineage, "tracestate").unwrap(), "a=1");
    assert_eq!(lineage.baggage("budget").unwrap(), "40");
}

#[tokio::test]
async fn scopes_do_not_leak_into_each_other() {
    let (first, second) = (Lineage::new_trace(), Lineage::new_trace());
    assert_ne!(first, second);
    let look = async || {
        tokio::task::yield_now().await;
        Lineage::current()
    };
    let seen = tokio::join!(
        first.clone().scope(look()),
        second.clone().scope(look()),
        look()
    );
    assert_eq!(seen, (first, second, Lineage::default()));
}
