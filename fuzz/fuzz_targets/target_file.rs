//! Target files: any text is refused, or gives a valid target that can be saved and read again.

#![no_main]

use ipusim::Target;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(target) = Target::from_toml(text) {
        assert_eq!(target.validate(), Ok(()));
        assert_eq!(Target::from_toml(&target.to_toml()), Ok(target));
    }
});
