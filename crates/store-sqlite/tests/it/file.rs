//! Opening files of every kind.

use std::fs;
use std::path::Path;

use a2akit_store::Scope;
use a2akit_store::suite::Draft;
use a2akit_store_sqlite::open;
use rusqlite::Connection;
use tokio::task::JoinSet;

use crate::scratch;

#[tokio::test]
async fn many_may_create_one_file_at_once() {
    for _ in 0..5 {
        let (_directory, path) = scratch();
        let starts: JoinSet<_> = (0..8).map(|_| open(path.clone())).collect();
        let stores = starts.join_all().await;
        let mut stores = stores.into_iter().map(Result::unwrap);
        let task = Draft::stored(&stores.next().unwrap(), &Scope::default(), "task").await;
        for store in stores {
            task.check(&store).await;
        }
        task.check(&open(&path).await.unwrap()).await;
    }
}

#[test]
fn a_clean_exit_leaves_one_file() {
    let (directory, path) = scratch();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().build().unwrap().block_on(async {
        Draft::stored(&open(&path).await.unwrap(), &Scope::default(), "task").await;
    });
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[tokio::test]
async fn only_the_owner_can_read_the_files() {
    use std::os::unix::fs::PermissionsExt;

    let (directory, path) = scratch();
    let store = open(&path).await.unwrap();
    Draft::stored(&store, &Scope::default(), "task").await;
    let mode = |file: fs::DirEntry| file.metadata().unwrap().permissions().mode() & 0o777;
    let files = fs::read_dir(directory.path()).unwrap().flatten();
    assert_eq!(files.map(mode).collect::<Vec<_>>(), [0o600; 3]);
}

#[tokio::test]
async fn a_file_that_is_not_ours_is_refused_untouched() {
    let ours = "PRAGMA application_id = 0x6132616b";
    for (script, reason) in [
        ("CREATE TABLE tasks (id)", "another program's database"),
        ("PRAGMA application_id = 7", "another program's database"),
        (
            &format!("{ours}; PRAGMA user_version = 99"),
            "a newer a2akit",
        ),
    ] {
        let (_directory, path) = scratch();
        Connection::open(&path)
            .unwrap()
            .execute_batch(script)
            .unwrap();
        check_refused(&path, reason).await;
    }
    let (directory, path) = scratch();
    fs::write(
        &path,
        "Not a database, but something that matters.\n".repeat(9),
    )
    .unwrap();
    check_refused(&path, "not a database").await;
    check_refused(directory.path(), "it is a directory").await;
    check_refused(&directory.path().join("no/such.db"), "os error").await;
    check_refused(Path::new(""), "empty").await;
}

async fn check_refused(path: &Path, reason: &str) {
    let before = fs::read(path).ok();
    let message = open(path).await.unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
    assert!(message.contains(&format!("{path:?}")), "{message}");
    assert_eq!(fs::read(path).ok(), before);
}
