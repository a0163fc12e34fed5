use std::path::Path;

#[test]
fn the_function_reference_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/functions.md");
    let reference = thalweg_functions::reference();
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(&path, &reference).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).unwrap() == reference;
    assert!(is_current, "docs/functions.md is stale: run this test with UPDATE_EXPECTED=1");
}
