//! A depot's parcels, through the Rust SDK. The environment names the endpoint.

use std::collections::HashMap;
use std::env;
use std::error::Error;
use std::time::{Duration, Instant};

use aws_sdk_dynamodb::client::Waiters;
use aws_sdk_dynamodb::config::retry::RetryConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue::{self, B, N, S};
use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, DeleteRequest, Get, GlobalSecondaryIndex, KeySchemaElement,
    KeyType, KeysAndAttributes, Projection, ProjectionType, PutRequest,
    ReturnValuesOnConditionCheckFailure, ScalarAttributeType, TransactGetItem, TransactWriteItem,
    Update, WriteRequest,
};
use aws_sdk_dynamodb::{Client, Config};

type Item = HashMap<String, AttributeValue>;
type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const PATIENCE: Duration = Duration::from_secs(30);

fn key(id: u8) -> Item {
    Item::from([
        ("depot".into(), S("north".into())),
        ("id".into(), N(id.to_string())),
    ])
}

/// The parcels with even ids are in the red van, and the others are waiting.
fn parcel(id: u8) -> Item {
    let mut item = key(id);
    item.insert("kilos".into(), N(format!("{id}.5")));
    item.insert("barcode".into(), B(Blob::new([0, id, 255])));
    if id.is_multiple_of(2) {
        item.insert("van".into(), S("red".into()));
    }
    item
}

fn only(mut item: Item, names: &[&str]) -> Item {
    item.retain(|name, _| names.contains(&name.as_str()));
    item
}

fn put(id: u8) -> Result<WriteRequest> {
    let request = PutRequest::builder().set_item(Some(parcel(id))).build()?;
    Ok(WriteRequest::builder().put_request(request).build())
}

fn attribute(name: &str, kind: ScalarAttributeType) -> Result<AttributeDefinition> {
    let definition = AttributeDefinition::builder().attribute_name(name);
    Ok(definition.attribute_type(kind).build()?)
}

fn key_schema(partition_key: &str) -> Result<Vec<KeySchemaElement>> {
    let element = |name| KeySchemaElement::builder().attribute_name(name);
    Ok(vec![
        element(partition_key).key_type(KeyType::Hash).build()?,
        element("id").key_type(KeyType::Range).build()?,
    ])
}

/// This reads the environment itself, because aws-config would add three more SDKs to the build.
fn connect() -> Result<Client> {
    let id = env::var("AWS_ACCESS_KEY_ID")?;
    let secret = env::var("AWS_SECRET_ACCESS_KEY")?;
    let config = Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .endpoint_url(env::var("AWS_ENDPOINT_URL")?)
        .region(Region::new(env::var("AWS_REGION")?))
        .credentials_provider(Credentials::new(id, secret, None, None, "environment"))
        .retry_config(RetryConfig::disabled())
        .http_client(aws_smithy_http_client::Builder::new().build_http())
        .build();
    Ok(Client::from_conf(config))
}

/// Creates a table of seven parcels.
async fn open_depot(table: &str) -> Result<Client> {
    let client = connect()?;
    let keys_only = Projection::builder().projection_type(ProjectionType::KeysOnly);
    let by_van = GlobalSecondaryIndex::builder()
        .index_name("ByVan")
        .set_key_schema(Some(key_schema("van")?))
        .projection(keys_only.build());
    client
        .create_table()
        .table_name(table)
        .billing_mode(BillingMode::PayPerRequest)
        .set_key_schema(Some(key_schema("depot")?))
        .attribute_definitions(attribute("depot", ScalarAttributeType::S)?)
        .attribute_definitions(attribute("id", ScalarAttributeType::N)?)
        .attribute_definitions(attribute("van", ScalarAttributeType::S)?)
        .global_secondary_indexes(by_van.build()?)
        .send()
        .await?;
    let waiter = client.wait_until_table_exists().table_name(table);
    waiter.wait(PATIENCE).await?;

    let puts = (1..=7).map(put).collect::<Result<_>>()?;
    let batch = client.batch_write_item().request_items(table, puts);
    assert_eq!(batch.send().await?.unprocessed_items, Some(HashMap::new()));
    Ok(client)
}

#[tokio::test]
async fn paginator_gives_filtered_and_projected_pages() -> Result {
    let table = "RustPages";
    let client = open_depot(table).await?;

    let pages = client
        .query()
        .table_name(table)
        .key_condition_expression("depot = :depot")
        .filter_expression("attribute_exists(van) AND kilos > :light")
        .projection_expression("id, barcode")
        .expression_attribute_values(":depot", S("north".into()))
        .expression_attribute_values(":light", N("2.5".into()))
        .into_paginator()
        .page_size(3)
        .send()
        .try_collect()
        .await?;

    let items: Vec<_> = pages.iter().map(|page| page.items().to_vec()).collect();
    let heavy = [4, 6].map(|id| only(parcel(id), &["id", "barcode"]));
    assert_eq!(items, [vec![], heavy.to_vec(), vec![]]);
    Ok(())
}

#[tokio::test]
async fn sparse_index_holds_only_keys() -> Result {
    let table = "RustIndex";
    let client = open_depot(table).await?;
    let query = client
        .query()
        .table_name(table)
        .index_name("ByVan")
        .key_condition_expression("van = :van")
        .expression_attribute_values(":van", S("red".into()))
        .scan_index_forward(false)
        .limit(2);
    let expected = [6, 4, 2].map(|id| only(parcel(id), &["depot", "id", "van"]));

    // A global index may lag behind its table.
    let deadline = Instant::now() + PATIENCE;
    loop {
        let paginator = query.clone().into_paginator().items();
        let items = paginator.send().try_collect().await?;
        if items == expected {
            return Ok(());
        }
        assert!(Instant::now() < deadline, "the index holds {items:?}");
    }
}

#[tokio::test]
async fn batches_write_delete_and_read() -> Result {
    let table = "RustBatches";
    let client = open_depot(table).await?;

    let delete = DeleteRequest::builder().set_key(Some(key(1))).build()?;
    let delete = WriteRequest::builder().delete_request(delete).build();
    client
        .batch_write_item()
        .request_items(table, vec![delete, put(8)?])
        .send()
        .await?;

    let keys = KeysAndAttributes::builder()
        .set_keys(Some([1, 2, 8].map(key).to_vec()))
        .consistent_read(true);
    let batch = client.batch_get_item().request_items(table, keys.build()?);
    let items = &batch.send().await?.responses.unwrap_or_default()[table];
    assert_eq!(items.len(), 2);
    assert!(items.contains(&parcel(2)) && items.contains(&parcel(8)));
    Ok(())
}

#[tokio::test]
async fn failed_condition_carries_the_item() -> Result {
    let table = "RustCondition";
    let client = open_depot(table).await?;

    let outcome = client
        .put_item()
        .table_name(table)
        .set_item(Some(key(1)))
        .condition_expression("attribute_not_exists(id)")
        .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld)
        .send()
        .await;

    match outcome.unwrap_err().into_service_error() {
        PutItemError::ConditionalCheckFailedException(failure) => {
            assert_eq!(failure.message(), Some("The conditional request failed"));
            assert_eq!(failure.item(), Some(&parcel(1)));
            Ok(())
        }
        other => Err(other.into()),
    }
}

/// An action that loads a parcel into the blue van, unless it is in a van already.
fn load(table: &str, id: u8) -> Result<TransactWriteItem> {
    let update = Update::builder()
        .table_name(table)
        .set_key(Some(key(id)))
        .update_expression("SET van = :van")
        .condition_expression("attribute_not_exists(van)")
        .expression_attribute_values(":van", S("blue".into()));
    Ok(TransactWriteItem::builder().update(update.build()?).build())
}

#[tokio::test]
async fn transaction_is_all_or_nothing() -> Result {
    let table = "RustTransactions";
    let client = open_depot(table).await?;
    let load_both = |first, second| {
        let transaction = client.transact_write_items();
        transaction.set_transact_items(Some(vec![first, second]))
    };

    load_both(load(table, 1)?, load(table, 3)?).send().await?;
    let outcome = load_both(load(table, 5)?, load(table, 2)?).send().await;
    match outcome.unwrap_err().into_service_error() {
        TransactWriteItemsError::TransactionCanceledException(cancelled) => {
            let reasons = cancelled.cancellation_reasons().iter();
            let codes: Vec<_> = reasons.filter_map(|reason| reason.code()).collect();
            assert_eq!(codes, ["None", "ConditionalCheckFailed"]);
        }
        other => return Err(other.into()),
    }

    let mut reads = client.transact_get_items();
    for id in [1, 3, 5, 2] {
        let get = Get::builder().table_name(table).set_key(Some(key(id)));
        reads = reads.transact_items(TransactGetItem::builder().get(get.build()?).build());
    }
    let reply = reads.send().await?;
    let vans: Vec<_> = reply
        .responses()
        .iter()
        .map(|response| Some(response.item()?.get("van")?.as_s().ok()?.as_str()))
        .collect();
    assert_eq!(vans, [Some("blue"), Some("blue"), None, Some("red")]);
    Ok(())
}
