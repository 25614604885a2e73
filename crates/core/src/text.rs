//! Wording that diagnostics and reports share.

/// A remedy for a name that is not among `known`: the nearest one, or else the choices.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 16;
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let nearest = known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest {
        None => "there are none to choose from".to_owned(),
        Some(nearest) if likeness(nearest) > 0.8 || known.len() > MOST_LISTED => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) => format!("the choices are `{}`", known.join("`, `")),
    }
}

/// A number with commas between its thousands.
pub fn grouped(number: impl Into<u128>) -> String {
    let digits = number.into().to_string();
    let mut text = String::new();
    for (place, digit) in digits.chars().enumerate() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A size in the binary unit that suits it, such as `624.0 KiB`.
pub fn bytes(count: u64) -> String {
    match [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|(_, shift)| count >> shift > 0) {
        Some((unit, shift)) => format!("{:.1} {unit}", count as f64 / f64::from(1 << shift)),
        None => format!("{count} B"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_names_are_suggested_and_far_ones_get_the_list() {
        assert_eq!(suggest("subT", ["offset", "base_t", "sub_t"]), "did you mean `sub_t`?");
        assert_eq!(suggest("zzz", ["a", "b"]), "the choices are `a`, `b`");
    }

    #[test]
    fn numbers_read_easily() {
        assert_eq!([0_u32, 999, 1000, 1_234_567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([1023, 638_976, 3 << 30].map(bytes), ["1023 B", "624.0 KiB", "3.0 GiB"]);
    }
}
