//! Counting webhook posts.

use std::sync::Arc;

use a2akit_core::{BoxFuture, Fetch, Result};
use bytes::Bytes;

use super::{Meter, Metric};

struct MeteredSender {
    meter: Meter,
    inner: Arc<dyn Fetch>,
}

impl Meter {
    pub(crate) fn sender(&self, inner: Arc<dyn Fetch>) -> Arc<dyn Fetch> {
        let meter = self.clone();
        Arc::new(MeteredSender { meter, inner })
    }
}

impl Fetch for MeteredSender {
    fn fetch(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>> {
        let posting = self.inner.fetch(request);
        let Some(mut watch) = self.meter.start(Metric::Posts, Metric::PostTime, None) else {
            return posting;
        };
        Box::pin(async move {
            let reply = posting.await;
            watch.note(&reply);
            if (reply.as_ref()).is_ok_and(|reply| !reply.status().is_success()) {
                watch.end_as("REFUSED");
            }
            reply
        })
    }

    fn permits(&self, url: &http::Uri) -> Result<()> {
        self.inner.permits(url)
    }
}
