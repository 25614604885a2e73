//! Programs that would take the host down get a `limit` error instead.

use crate::support::Folder;

fn assert_limit(source: &str, words: &str) {
    let diagnostic = Folder::with_program(source).refused("check program.star");
    assert!(diagnostic.contains("error[limit]") && diagnostic.contains(words), "{diagnostic}");
    assert!(diagnostic.len() < 2000, "{} bytes of diagnostic", diagnostic.len());
}

#[test]
fn deep_syntax_is_refused_and_the_deepest_allowed_is_not() {
    assert_limit(&format!("y = {}1{}", "-(".repeat(100_000), ")".repeat(100_000)), "nests");
    assert_limit(&format!("y = {}1", "1 + ".repeat(100_000)), "nests");
    Folder::with_program(&format!("y = {}1{}", "[".repeat(1990), "]".repeat(1990))).ok("check program.star");
}

#[test]
fn endless_recursion_is_refused() {
    assert_limit("def f():\n    f()\nf()", "calls itself");
    assert_limit("def f():\n    repeat(2, f)\nf()", "program.star:2");
    assert_limit("rows = []\nrows.append(rows)\nconstant(rows)", "dimensions");
}

#[test]
fn huge_values_are_refused() {
    assert_limit("x = [0] * 2000000000", "items");
    assert_limit("constant([[[0] * 4000] * 4000] * 200)", "values");
    assert_limit("variable('v', 'int8', [1 << 30, 1 << 30])", "elements");
    assert_limit("variable('v', 'int8', [1 << 70])", "64 bits");
    assert_limit(&"#".repeat((16 << 20) + 1), "larger than 16.0 MiB");
}

#[test]
#[cfg(target_os = "linux")]
fn an_allocation_past_the_memory_cap_is_a_diagnostic() {
    assert_limit("x = [0]\nx *= 2000000000", "memory");
    assert_limit("x = list(range(1 << 30))", "memory");
}

#[test]
fn a_full_stack_is_a_diagnostic() {
    assert_limit("x = ()\nfor _ in range(5000000):\n    x = (x,)\nprint({x: 1})", "stack");
}

#[test]
fn an_endless_device_loop_is_stopped() {
    let folder =
        Folder::with_program("x = input('x', default = 0)\nrepeat_while(less(x, 1), lambda: copy(x * 2, x))");
    assert!(folder.refused("run program.star --max-supersteps 100").contains("error[limit]"));
}
