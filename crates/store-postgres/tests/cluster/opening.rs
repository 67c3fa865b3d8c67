//! Connecting, and databases of every kind.

use a2akit_store::Scope;
use a2akit_store::suite::Draft;
use a2akit_test_postgres::Cluster;
use tokio::task::JoinSet;

use crate::connect;

#[tokio::test]
async fn replicas_may_start_together() {
    let cluster = Cluster::start().unwrap();
    for _ in 0..3 {
        let url = cluster.create_database().unwrap();
        let start = |url: String| async move { connect(&url).await.unwrap() };
        let starts: JoinSet<_> = (0..6).map(|_| start(url.clone())).collect();
        let stores = starts.join_all().await;
        let task = Draft::stored(&stores[0], &Scope::default(), "task").await;
        for store in stores {
            task.check(&store).await;
        }
    }
}

#[tokio::test]
async fn what_cannot_be_used_is_named_and_left_as_it_is() {
    let cluster = Cluster::start().unwrap();
    let url = cluster.url();
    let psql = |script| cluster.psql(&url, script).unwrap();
    psql("CREATE SCHEMA a2akit; CREATE TABLE a2akit.tasks AS SELECT 'theirs' AS id");
    check_refused(&url, "another program's tables").await;
    assert_eq!(psql("SELECT * FROM a2akit.tasks"), "theirs");

    psql("DROP TABLE a2akit.tasks");
    connect(&url).await.unwrap();
    psql("UPDATE a2akit.format SET version = 99");
    check_refused(&url, "a newer a2akit").await;
    assert_eq!(psql("SELECT * FROM a2akit.format"), "99");

    let wrong_password = url.replace('@', "hush@");
    check_refused(&wrong_password, "password authentication failed").await;
    check_refused(&format!("{url}_absent"), "does not exist").await;
    check_refused(&wrong_password.replace(".1:", ".1:x"), "not valid").await;
    cluster.halt().unwrap();
    check_refused(&url, "refused").await;
}

#[tokio::test]
async fn tls_is_verified_for_a_named_host_unless_the_url_says_otherwise() {
    let cluster = Cluster::start().unwrap();
    // With `hostaddr` the name is never looked up, and only the certificate must have it.
    let url = cluster.url().replace("127.0.0.1", "db.test") + "?hostaddr=127.0.0.1";
    check_refused(&url, "does not support TLS; in the URL, sslrootcert").await;
    connect(&format!("{url}&sslmode=disable")).await.unwrap();

    let identity = rcgen::generate_simple_self_signed(["db.test".to_owned()]).unwrap();
    let certificate = cluster.write("data/server.crt", &identity.cert.pem());
    (cluster.write("data/server.key", &identity.signing_key.serialize_pem())).unwrap();
    let only_tls = "hostssl all all 127.0.0.1/32 password";
    cluster.write("data/pg_hba.conf", only_tls).unwrap();
    cluster.configure("ssl = on").unwrap();
    cluster.halt().unwrap();
    cluster.resume().unwrap();

    check_refused(&url, "UnknownIssuer; in the URL, sslrootcert").await;
    connect(&cluster.url()).await.unwrap();
    let url = format!("{url}&sslrootcert={}", certificate.unwrap().display());
    check_refused(&url.replace("db.test", "other.test"), "certificate").await;
    let store = connect(&url).await.unwrap();
    let task = Draft::stored(&store, &Scope::default(), "task").await;
    task.check(&store).await;
}

async fn check_refused(url: &str, reason: &str) {
    let error = connect(url).await.unwrap_err();
    assert!(error.message().contains(reason), "{error}");
    assert!(!format!("{error:?}").contains("hush"), "{error:?}");
}
