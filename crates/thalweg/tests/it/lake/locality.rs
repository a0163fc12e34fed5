//! Readers and files in several regions.

use std::time::Duration;

use super::relay::Relay;
use super::{Client, TestLake, files_under};

const POSTAL_CODE: &str = "
    CREATE TABLE postal_code (
        id INT PRIMARY KEY,
        code STRING,
        INDEX idx_eu (id) STORING (code) WITH (locality = 'region=eu'),
        INDEX idx_usw (id) STORING (code) WITH (locality = 'region=us-west')
    )";

/// A lake with a store in each of two regions, the second of which answers late.
struct World {
    lake: TestLake,
    stores: [Relay; 2],
    locations: [String; 2],
}

const REGIONS: [&str; 2] = ["eu", "us-west"];

impl World {
    fn new() -> World {
        let run = fastrand::u64(..);
        World {
            lake: TestLake::in_sqlite(),
            stores: [Duration::ZERO, Duration::from_millis(20)].map(Relay::start),
            locations: REGIONS.map(|region| format!("s3://thalweg/{run}/{region}/")),
        }
    }

    /// With nothing cached.
    fn reader_in(&self, locality: &str) -> Client {
        let mut client = self.lake.connect();
        for (at, (store, scope)) in self.stores.iter().zip(&self.locations).enumerate() {
            client
                .run(&format!("CREATE SECRET s{at} (TYPE s3, {}, SCOPE '{scope}')", store.account));
        }
        client.run(&format!("SET locality = '{locality}'"));
        client
    }

    fn place(&self, region: usize) -> String {
        format!(
            "(locality = 'region={}', location = '{}')",
            REGIONS[region], self.locations[region]
        )
    }

    /// The regions whose stores a new reader in `region` asks, as it gets these answers.
    #[track_caller]
    fn asked(&self, region: &str, queries: &[(&str, &str)]) -> Vec<&str> {
        self.stores.iter().for_each(|store| _ = store.was_asked());
        let mut reader = self.reader_in(&format!("region={region},zone=a"));
        queries.iter().for_each(|(sql, expected)| reader.gives(sql, expected));
        REGIONS.into_iter().zip(&self.stores).filter(|it| it.1.was_asked()).map(|it| it.0).collect()
    }
}

#[test]
fn each_reader_is_shown_its_own_copy() {
    let lake = TestLake::in_sqlite();
    let mut client = lake.connect();
    client.run(&format!("{POSTAL_CODE}; INSERT INTO postal_code VALUES (1, 'EC1'), (2, '94110')"));
    let lookup = "SELECT * FROM postal_code WHERE id = 2";
    let choices = [
        ("region=eu", "postal_code@idx_eu"),
        ("region=us-west,zone=b", "postal_code@idx_usw"),
        ("region=asia", "postal_code"),
        ("", "postal_code"),
    ];
    for (locality, source) in choices {
        client.run(&format!("SET locality = '{locality}'"));
        client.reads(lookup, source);
        client.gives(lookup, "2 94110");
    }
    client.gives("FROM postal_code@idx_usw WHERE id = 1", "1 EC1");
    client.run("SET locality = 'region=asia'; ALTER INDEX idx_eu SET (locality = 'region=asia')");
    client.reads(lookup, "postal_code@idx_eu");
    assert!(client.plan(lookup).contains("locality: region=asia"));
}

#[test]
fn each_reader_asks_only_the_store_of_its_own_copy() {
    let world = World::new();
    let (eu, us) = (world.place(0), world.place(1));
    world.reader_in("").run(&format!(
        "CREATE TABLE postal_code (id INT PRIMARY KEY, code STRING,
             INDEX idx_eu (id) STORING (code) WITH {eu},
             INDEX idx_usw (id) STORING (code) WITH {us}) WITH {us};
         INSERT INTO postal_code SELECT range, 'c' || range % 1000 FROM range(60000);
         DELETE FROM postal_code WHERE id BETWEEN 100 AND 199"
    ));
    // The table is large enough to be sampled, and the queries come again with other values.
    let queries = [
        ("SELECT code FROM postal_code WHERE id = 1234", "c234"),
        ("SELECT code FROM postal_code WHERE id = 150", ""),
        ("SELECT count(*) FROM postal_code WHERE code = 'c7'", "60"),
        ("SELECT count(*) FROM postal_code WHERE code = 'c107'", "59"),
        ("SELECT max(code) FROM range(5) JOIN postal_code ON id = range::INT", "c4"),
    ];
    for region in REGIONS {
        assert_eq!(world.asked(region, &queries), [region]);
    }
}

#[test]
fn a_key_or_a_limit_goes_to_the_far_partition_only_if_the_near_one_falls_short() {
    let world = World::new();
    let mut writer = world.reader_in("");
    writer.run(&format!(
        "CREATE TABLE account (id INT PRIMARY KEY, region STRING);
         ALTER TABLE account SET PARTITIONED BY (region);
         ALTER TABLE account PARTITION (region = 'eu') SET {};
         ALTER TABLE account PARTITION (region = 'us-west') SET {};
         INSERT INTO account SELECT range, ['eu', 'us-west'][range % 2 + 1] FROM range(100);
         INSERT INTO account VALUES (100, 'us-west')",
        world.place(0),
        world.place(1)
    ));
    let of = |ids: &str| format!("SELECT region FROM account WHERE id IN ({ids})");
    let first = |rows: u32| format!("SELECT count(DISTINCT -id) FROM (FROM account LIMIT {rows})");
    assert_eq!(world.asked("eu", &[(&of("10"), "eu"), (&of("2, 4"), "eu; eu")]), ["eu"]);
    assert_eq!(world.asked("us-west", &[(&of("11"), "us-west")]), ["us-west"]);
    assert_eq!(world.asked("eu", &[(&of("11"), "us-west")]), REGIONS);
    assert_eq!(world.asked("us-west", &[(&of("2, 3"), "us-west; eu")]), REGIONS);
    for region in REGIONS {
        assert_eq!(world.asked(region, &[(&first(51), "51")]), [region]);
        assert_eq!(world.asked(region, &[(&first(52), "52"), (&first(500), "101")]), REGIONS);
    }

    let mut reader = world.reader_in("region=eu");
    let plan = reader.plan(&of("10"));
    assert!(plan.contains("locality: region=eu, then if need be region=us-west"), "{plan}");
    reader.gives("SELECT id FROM account ORDER BY id LIMIT 3", "0; 1; 2");
    reader.refuses("INSERT INTO account VALUES (11, 'eu')", "duplicate key \"id: 11\"");
    reader.run("UPDATE account SET region = 'eu' WHERE id = 11; CHECKPOINT");
    assert_eq!(world.asked("eu", &[(&of("11"), "eu")]), ["eu"]);
}

#[test]
fn a_location_takes_new_files_and_a_rewrite_moves_the_old() {
    let lake = TestLake::in_sqlite();
    let (mut client, there) = (lake.connect(), lake.folder.path().join("there"));
    client.run(&format!(
        "CREATE TABLE t (i INTEGER, INDEX (i)); INSERT INTO t FROM range(100);
         ALTER TABLE t SET (locality = 'region=eu', location = '{}')",
        there.display()
    ));
    client.gives("SELECT table_name, locality FROM places()", "t region=eu");
    assert!(!client.plan("FROM t").contains("locality"));
    client.run(
        "CALL rewrite_data_files('t', rewrite_all => true); DELETE FROM t WHERE i < 50;
         CALL expire_snapshots(older_than => now() + INTERVAL 1 DAY);
         CALL cleanup_old_files(cleanup_all => true)",
    );
    assert!(client.plan("FROM t").contains("locality: region=eu"));
    let moved = files_under(&there);
    assert_eq!((lake.files().len(), moved.len()), (0, 4));

    // A location may be shared, so only the table's own folder in it is cleaned up.
    let [orphan, foreign] = [moved[0].with_file_name("a.parquet"), there.join("b.parquet")];
    [&orphan, &foreign].iter().for_each(|path| std::fs::write(path, "").unwrap());
    client.gives("CALL delete_orphaned_files(cleanup_all => true)", &orphan.display().to_string());
    client.run("ALTER TABLE t RESET (locality, location)");
    client.gives("FROM places()", "");
    client.gives("SELECT sum(i) FROM t@t_i_idx", "3725");
    assert_eq!(lake.files().len(), 1, "the index is built anew in the data path");
}

#[test]
fn a_copy_of_a_lake_with_a_location_can_only_be_read() {
    let temporary = tempfile::TempDir::new().unwrap();
    let folder = temporary.path().display();
    let attach = |name: &str| format!("ATTACH 'ducklake:sqlite:{folder}/{name}' AS lake");
    let client = || Client(thalweg::Database::new().connect());
    client().run(&format!(
        "{}; CREATE TABLE lake.t (i INTEGER) WITH (location = '{folder}/there');
         INSERT INTO lake.t FROM range(100)",
        attach("first")
    ));
    let catalog = rusqlite::Connection::open(format!("{folder}/first")).unwrap();
    catalog.execute("VACUUM INTO ?", [format!("{folder}/copy")]).unwrap();
    drop(catalog);
    std::fs::create_dir(format!("{folder}/copy.files")).unwrap();

    client().refuses(&attach("copy"), "it is a copy of");
    let mut reader = client();
    reader.run(&format!("{} (READ_ONLY)", attach("copy")));
    reader.gives("SELECT sum(i) FROM lake.t", "4950");
    std::fs::remove_file(format!("{folder}/first")).unwrap();
    client().run(&format!("{}; INSERT INTO lake.t VALUES (1)", attach("copy")));
}

#[test]
fn a_location_inside_the_data_path_is_refused_however_it_is_spelled() {
    let lake = TestLake::in_sqlite();
    let (mut client, folder) = (lake.connect(), lake.folder.path().display());
    client.run("CREATE TABLE t AS FROM range(100)");
    std::os::unix::fs::symlink(format!("{folder}/data"), format!("{folder}/link")).unwrap();
    let place = |path: &str| format!("ALTER TABLE t SET (location = '{folder}/{path}')");
    for inside in ["data", "data/eu", "data/../data/eu", "link/eu"] {
        client.refuses(&place(inside), "is inside the lake's data path");
    }
    client.run(&place("data-eu"));
}

#[test]
fn a_place_that_makes_no_sense_is_refused() {
    let lake = TestLake::in_sqlite();
    let mut client = lake.connect();
    client.run("CREATE TABLE t (i INTEGER); CREATE TABLE memory.m (i INTEGER)");
    let refusals = [
        ("ALTER TABLE t SET (locality = 'eu')", "'eu' is not a tier"),
        ("CREATE INDEX x ON t (i) WITH (region = 'eu')", "there is no option \"region\""),
        (
            "ALTER TABLE t PARTITION (i = 1) SET (locality = 'a=b')",
            "not partitioned by column \"i\"",
        ),
        ("ALTER TABLE t SET (location = 's3://')", "names no bucket"),
        ("ALTER TABLE memory.m SET (locality = 'a=b')", "is not in a lake"),
        ("CREATE INDEX x ON memory.m (i) WITH (locality = 'a=b')", "is not in a lake"),
        ("CREATE TEMP TABLE n WITH (location = 'x') AS SELECT 1", "is not in a lake"),
    ];
    refusals.into_iter().for_each(|(sql, message)| client.refuses(sql, message));
}
