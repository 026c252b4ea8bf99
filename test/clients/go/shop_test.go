// A shop's orders, through the Go SDK. The environment names the endpoint.
package shop

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/expression"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

const (
	byStatus = "ByStatus"
	patience = 30 * time.Second
)

type Item = map[string]types.AttributeValue

type Line struct {
	Product string
	Price   float64
}

type Order struct {
	Customer string
	Number   int
	Status   string `dynamodbav:",omitempty"`
	Total    int64
	Gift     bool
	Note     *string
	Receipt  []byte
	Lines    []Line
	Labels   []string  `dynamodbav:",stringset,omitempty"`
	Placed   time.Time `dynamodbav:",unixtime"`
}

func newOrder(number int, status string) Order {
	return Order{Customer: "ann", Number: number, Status: status, Placed: time.Unix(1e9, 0)}
}

func (order Order) key() Item {
	return must(attributevalue.MarshalMap(map[string]any{
		"Customer": order.Customer,
		"Number":   order.Number,
	}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// eventually waits for a global index, which may lag behind its table.
func eventually[T any](t *testing.T, read func() T, want T) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for !reflect.DeepEqual(read(), want) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	equal(t, read(), want)
}

func errorAs[E error](t *testing.T, err error) (typed E) {
	t.Helper()
	if !errors.As(err, &typed) {
		t.Fatalf("got %v, want %T", err, typed)
	}
	return typed
}

func decode(item Item) (order Order) {
	return must(order, attributevalue.UnmarshalMap(item, &order))
}

// Shop has a table of its own, named after its test.
type Shop struct {
	*dynamodb.Client
	t     *testing.T
	table *string
}

func loadConfig(t *testing.T) aws.Config {
	if os.Getenv("AWS_ENDPOINT_URL") == "" {
		t.Fatal("AWS_ENDPOINT_URL is not set: run this through make test-clients")
	}
	return must(config.LoadDefaultConfig(t.Context()))
}

func openShop(t *testing.T, orders ...Order) Shop {
	client := dynamodb.NewFromConfig(loadConfig(t))
	shop := Shop{client, t, aws.String("Go" + t.Name())}
	shop.createTable()
	for _, order := range orders {
		must(shop.PutItem(t.Context(), &dynamodb.PutItemInput{
			TableName: shop.table,
			Item:      must(attributevalue.MarshalMap(order)),
		}))
	}
	return shop
}

func keySchema(partitionKey, sortKey string) []types.KeySchemaElement {
	return []types.KeySchemaElement{
		{AttributeName: &partitionKey, KeyType: types.KeyTypeHash},
		{AttributeName: &sortKey, KeyType: types.KeyTypeRange},
	}
}

func (shop Shop) createTable() {
	must(shop.CreateTable(shop.t.Context(), &dynamodb.CreateTableInput{
		TableName:   shop.table,
		BillingMode: types.BillingModePayPerRequest,
		KeySchema:   keySchema("Customer", "Number"),
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: aws.String("Customer"), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: aws.String("Number"), AttributeType: types.ScalarAttributeTypeN},
			{AttributeName: aws.String("Status"), AttributeType: types.ScalarAttributeTypeS},
		},
		GlobalSecondaryIndexes: []types.GlobalSecondaryIndex{{
			IndexName:  aws.String(byStatus),
			KeySchema:  keySchema("Status", "Number"),
			Projection: &types.Projection{ProjectionType: types.ProjectionTypeAll},
		}},
	}))
	waiter := dynamodb.NewTableExistsWaiter(shop)
	check(shop.t, waiter.Wait(shop.t.Context(), shop.description(), patience))
}

func (shop Shop) description() *dynamodb.DescribeTableInput {
	return &dynamodb.DescribeTableInput{TableName: shop.table}
}

func (shop Shop) get(order Order) Item {
	return must(shop.GetItem(shop.t.Context(), &dynamodb.GetItemInput{
		TableName:      shop.table,
		Key:            order.key(),
		ConsistentRead: aws.Bool(true),
	})).Item
}

// query gives the numbers of the orders on each page, reading four to a page.
func (shop Shop) query(index *string, builder expression.Builder) (pages [][]int) {
	built := must(builder.Build())
	paginator := dynamodb.NewQueryPaginator(shop, &dynamodb.QueryInput{
		TableName:                 shop.table,
		IndexName:                 index,
		KeyConditionExpression:    built.KeyCondition(),
		FilterExpression:          built.Filter(),
		ProjectionExpression:      built.Projection(),
		ExpressionAttributeNames:  built.Names(),
		ExpressionAttributeValues: built.Values(),
		Limit:                     aws.Int32(4),
	})
	for paginator.HasMorePages() {
		numbers := []int{}
		for _, item := range must(paginator.NextPage(shop.t.Context())).Items {
			numbers = append(numbers, decode(item).Number)
		}
		pages = append(pages, numbers)
	}
	return pages
}

// charge is an action that adds to an order's total, if the order is open.
func (shop Shop) charge(order Order, amount int) types.TransactWriteItem {
	built := must(expression.NewBuilder().
		WithCondition(expression.Name("Status").Equal(expression.Value("open"))).
		WithUpdate(expression.Add(expression.Name("Total"), expression.Value(amount))).
		Build())
	return types.TransactWriteItem{Update: &types.Update{
		TableName:                           shop.table,
		Key:                                 order.key(),
		ConditionExpression:                 built.Condition(),
		UpdateExpression:                    built.Update(),
		ExpressionAttributeNames:            built.Names(),
		ExpressionAttributeValues:           built.Values(),
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	}}
}

// elevenOrders are numbered from 1. Those with odd numbers are open.
func elevenOrders() (orders []Order) {
	for number := 1; number <= 11; number++ {
		orders = append(orders, newOrder(number, []string{"", "open"}[number%2]))
	}
	return orders
}

func TestEveryTypeComesBack(t *testing.T) {
	order := newOrder(1, "open")
	order.Total = 1<<63 - 1
	order.Gift = true
	order.Note = aws.String("<\x00 \"naïve\" \u2028 🎁>")
	order.Receipt = []byte{0, 1, 255}
	order.Lines = []Line{{"tea", 0.1}, {"", -2.5e-20}}
	order.Labels = []string{"fragile"}
	bare := newOrder(2, "")
	shop := openShop(t, order, bare)

	equal(t, decode(shop.get(order)), order)
	equal(t, decode(shop.get(bare)), bare)
	equal(t, shop.get(newOrder(3, "")), nil)
}

func TestUpdateBuilder(t *testing.T) {
	order := newOrder(1, "open")
	order.Total, order.Lines = 5, []Line{{"tea", 5}}
	shop := openShop(t, order)

	lines, total, gift := expression.Name("Lines"), expression.Name("Total"), expression.Name("Gift")
	labels := &types.AttributeValueMemberSS{Value: []string{"rush"}}
	built := must(expression.NewBuilder().
		WithUpdate(expression.
			Set(lines, lines.ListAppend(expression.Value([]Line{{"pot", 20}}))).
			Set(total, total.Plus(expression.Value(20))).
			Set(gift, gift.IfNotExists(expression.Value(true))).
			Add(expression.Name("Labels"), expression.Value(labels)).
			Remove(expression.Name("Status"))).
		WithCondition(expression.And(
			expression.Name("Lines[0].Product").BeginsWith("t"),
			lines.Size().LessThan(expression.Value(2)),
			total.In(expression.Value(4), expression.Value(5)),
			expression.Not(gift.AttributeType(expression.Null).Or(gift.AttributeNotExists())))).
		Build())
	reply := must(shop.UpdateItem(t.Context(), &dynamodb.UpdateItemInput{
		TableName:                 shop.table,
		Key:                       order.key(),
		UpdateExpression:          built.Update(),
		ConditionExpression:       built.Condition(),
		ExpressionAttributeNames:  built.Names(),
		ExpressionAttributeValues: built.Values(),
		ReturnValues:              types.ReturnValueAllNew,
	}))

	want := newOrder(1, "")
	want.Total, want.Lines, want.Labels = 25, []Line{{"tea", 5}, {"pot", 20}}, labels.Value
	equal(t, decode(reply.Attributes), want)
}

func TestFailedConditionCarriesTheItem(t *testing.T) {
	order := newOrder(1, "open")
	shop := openShop(t, order)

	absent := expression.Name("Customer").AttributeNotExists()
	built := must(expression.NewBuilder().WithCondition(absent).Build())
	_, err := shop.PutItem(t.Context(), &dynamodb.PutItemInput{
		TableName:                           shop.table,
		Item:                                order.key(),
		ConditionExpression:                 built.Condition(),
		ExpressionAttributeNames:            built.Names(),
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	})

	failure := errorAs[*types.ConditionalCheckFailedException](t, err)
	equal(t, failure.ErrorMessage(), "The conditional request failed")
	equal(t, decode(failure.Item), order)
	equal(t, decode(shop.get(order)), order)
}

func TestQueryPaginator(t *testing.T) {
	shop := openShop(t, elevenOrders()...)

	pages := shop.query(nil, expression.NewBuilder().
		WithKeyCondition(expression.KeyAnd(
			expression.Key("Customer").Equal(expression.Value("ann")),
			expression.Key("Number").Between(expression.Value(2), expression.Value(10)))).
		WithFilter(expression.Name("Status").AttributeExists()).
		WithProjection(expression.NamesList(expression.Name("Number"))))

	equal(t, pages, [][]int{{3, 5}, {7, 9}, {}})
}

func TestScanPaginatorInSegments(t *testing.T) {
	orders := elevenOrders()
	want := map[string]int{}
	for i := range orders {
		orders[i].Customer = fmt.Sprint("customer", i)
		want[orders[i].Customer] = 1
	}
	shop := openShop(t, orders...)

	seen := map[string]int{}
	for segment := range int32(3) {
		paginator := dynamodb.NewScanPaginator(shop, &dynamodb.ScanInput{
			TableName:     shop.table,
			Segment:       &segment,
			TotalSegments: aws.Int32(3),
			Limit:         aws.Int32(2),
		})
		for paginator.HasMorePages() {
			for _, item := range must(paginator.NextPage(t.Context())).Items {
				seen[decode(item).Customer]++
			}
		}
	}
	equal(t, seen, want)
}

func TestSparseGlobalIndex(t *testing.T) {
	shop := openShop(t, elevenOrders()...)
	open := expression.NewBuilder().
		WithKeyCondition(expression.Key("Status").Equal(expression.Value("open")))
	pages := func() [][]int { return shop.query(aws.String(byStatus), open) }

	eventually(t, pages, [][]int{{1, 3, 5, 7}, {9, 11}})
}

func TestTransactionsAreAllOrNothing(t *testing.T) {
	first, second, sent := newOrder(1, "open"), newOrder(2, "open"), newOrder(3, "sent")
	shop := openShop(t, first, second, sent)
	move := func(from, to Order) error {
		_, err := shop.TransactWriteItems(t.Context(), &dynamodb.TransactWriteItemsInput{
			TransactItems: []types.TransactWriteItem{shop.charge(from, -7), shop.charge(to, 7)},
		})
		return err
	}

	check(t, move(first, second))
	reasons := errorAs[*types.TransactionCanceledException](t, move(first, sent)).CancellationReasons
	equal(t, []string{*reasons[0].Code, *reasons[1].Code}, []string{"None", "ConditionalCheckFailed"})
	equal(t, decode(reasons[1].Item), sent)

	var gets dynamodb.TransactGetItemsInput
	for _, order := range []Order{first, second, sent} {
		get := &types.Get{TableName: shop.table, Key: order.key()}
		gets.TransactItems = append(gets.TransactItems, types.TransactGetItem{Get: get})
	}
	var totals []int64
	for _, response := range must(shop.TransactGetItems(t.Context(), &gets)).Responses {
		totals = append(totals, decode(response.Item).Total)
	}
	equal(t, totals, []int64{-7, 7, 0})
}

func TestDeletedTableIsNotFound(t *testing.T) {
	shop := openShop(t)

	must(shop.DeleteTable(t.Context(), &dynamodb.DeleteTableInput{TableName: shop.table}))
	check(t, dynamodb.NewTableNotExistsWaiter(shop).Wait(t.Context(), shop.description(), patience))
	_, err := shop.Scan(t.Context(), &dynamodb.ScanInput{TableName: shop.table})
	errorAs[*types.ResourceNotFoundException](t, err)
}
