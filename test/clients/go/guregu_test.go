// A shop's stock, through guregu/dynamo.
package shop

import (
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/guregu/dynamo/v2"
)

// Bin is a place in an aisle. Its tags define the table and both indexes.
type Bin struct {
	Aisle    string         `dynamo:",hash" localIndex:"ByCount,hash"`
	Position int            `dynamo:",range" index:"BySupplier,range"`
	Count    int            `localIndex:"ByCount,range"`
	Supplier string         `index:"BySupplier,hash"`
	Labels   []string       `dynamo:",set"`
	Size     map[string]int `dynamo:",omitempty"`
}

// newBin holds less the further along it is. Every tenth bin has a supplier and a label.
func newBin(position int) Bin {
	bin := Bin{Aisle: "tea", Position: position, Count: 100 - position}
	bin.Size = map[string]int{"Width": position, "Depth": 40}
	if position%10 == 0 {
		bin.Supplier, bin.Labels = "acme", []string{"fragile"}
	}
	return bin
}

// openStock makes a table of thirty bins, which the library writes in two batches.
func openStock(t *testing.T) (*dynamo.DB, dynamo.Table) {
	db := dynamo.New(loadConfig(t))
	check(t, db.CreateTable(t.Name(), Bin{}).
		OnDemand(true).
		Project("BySupplier", dynamo.IncludeProjection, "Count").
		Project("ByCount", dynamo.KeysOnlyProjection).
		Wait(t.Context()))
	table := db.Table(t.Name())

	batch := table.Batch().Write()
	for position := 1; position <= 30; position++ {
		batch.Put(newBin(position))
	}
	equal(t, must(batch.Run(t.Context())), 30)
	return db, table
}

func binsOf(t *testing.T, query *dynamo.Query) (bins []Bin) {
	t.Helper()
	check(t, query.All(t.Context(), &bins))
	return bins
}

func positionsOf(bins []Bin) (positions []int) {
	for _, bin := range bins {
		positions = append(positions, bin.Position)
	}
	return positions
}

func TestGureguFilterAndProjection(t *testing.T) {
	_, table := openStock(t)

	query := table.Get("Aisle", "tea").
		Range("Position", dynamo.Between, 5, 25).
		Filter("contains(Labels, ?)", "fragile").
		Filter("'Count' < ? OR 'Size'.Width = ?", 85, 10).
		Project("Position", "'Size'.Width").
		Order(dynamo.Descending)
	equal(t, binsOf(t, query), []Bin{
		{Position: 20, Size: map[string]int{"Width": 20}},
		{Position: 10, Size: map[string]int{"Width": 10}},
	})
	equal(t, must(table.Scan().Filter("attribute_not_exists($)", "Supplier").Count(t.Context())), 27)
}

func TestGureguPagination(t *testing.T) {
	_, table := openStock(t)

	// The library makes each starting key itself, from the last item and the table's description.
	var pages [][]int
	var start dynamo.PagingKey
	for len(pages) == 0 || start != nil {
		var bins []Bin
		query := table.Get("Aisle", "tea").Filter("'Count' < ?", 77).Limit(3).StartFrom(start)
		start = must(query.Consistent(true).AllWithLastEvaluatedKey(t.Context(), &bins))
		pages = append(pages, positionsOf(bins))
	}
	equal(t, pages, [][]int{{24, 25, 26}, {27, 28, 29}, {30}})

	var supplied []Bin
	check(t, table.Scan().Filter("Supplier = ?", "acme").AllParallel(t.Context(), 3, &supplied))
	equal(t, slices.Sorted(slices.Values(positionsOf(supplied))), []int{10, 20, 30})
}

func TestGureguIndexes(t *testing.T) {
	_, table := openStock(t)

	scarce := table.Get("Aisle", "tea").Index("ByCount").Range("Count", dynamo.Less, 72).Consistent(true)
	equal(t, binsOf(t, scarce), []Bin{
		{Aisle: "tea", Position: 30, Count: 70},
		{Aisle: "tea", Position: 29, Count: 71},
	})
	// A local index fetches from the table what it does not hold.
	equal(t, binsOf(t, scarce.Project("Supplier")), []Bin{{Supplier: "acme"}, {}})

	supplied := func() []Bin {
		return binsOf(t, table.Get("Supplier", "acme").Index("BySupplier").Range("Position", dynamo.Greater, 10))
	}
	eventually(t, supplied, []Bin{
		{Aisle: "tea", Position: 20, Count: 80, Supplier: "acme"},
		{Aisle: "tea", Position: 30, Count: 70, Supplier: "acme"},
	})
}

func TestGureguBatches(t *testing.T) {
	_, table := openStock(t)
	batch := table.Batch("Aisle", "Position")

	written := must(batch.Write().Put(newBin(31)).Delete(dynamo.Keys{"tea", 2}).Run(t.Context()))
	equal(t, written, 2)

	var bins []Bin
	get := batch.Get(dynamo.Keys{"tea", 1}, dynamo.Keys{"tea", 2}, dynamo.Keys{"tea", 31})
	check(t, get.Project("Position", "Count").Consistent(true).All(t.Context(), &bins))
	slices.SortFunc(bins, func(a, b Bin) int { return a.Position - b.Position })
	equal(t, bins, []Bin{{Position: 1, Count: 99}, {Position: 31, Count: 69}})
}

func TestGureguConditions(t *testing.T) {
	_, table := openStock(t)
	take := func(count int) *dynamo.Update {
		return table.Update("Aisle", "tea").Range("Position", 10).
			Add("Count", -count).
			DeleteStringsFromSet("Labels", "fragile").
			If("'Count' >= ?", count)
	}
	want := newBin(10)
	want.Count, want.Labels = 30, nil

	var updated, current Bin
	check(t, take(60).Value(t.Context(), &updated))
	equal(t, updated, want)

	err := take(60).IncludeItemInCondCheckFail(true).Run(t.Context())
	equal(t, dynamo.IsCondCheckFailed(err), true)
	equal(t, must(dynamo.UnmarshalItemFromCondCheckFailed(err, &current)), true)
	equal(t, current, want)
}

func TestGureguTransactions(t *testing.T) {
	db, table := openStock(t)
	move := func(count int) *dynamo.WriteTx {
		return db.WriteTx().
			Check(table.Check("Aisle", "tea").Range("Position", 3).IfExists()).
			Update(table.Update("Aisle", "tea").Range("Position", 1).Add("Count", count)).
			Update(table.Update("Aisle", "tea").Range("Position", 2).Add("Count", -count).If("'Count' >= ?", count))
	}

	once := move(50).Idempotent(true)
	check(t, once.Run(t.Context()))
	check(t, once.Run(t.Context()))

	var codes []string
	cancelled := errorAs[*types.TransactionCanceledException](t, move(50).Run(t.Context()))
	for _, reason := range cancelled.CancellationReasons {
		codes = append(codes, *reason.Code)
	}
	equal(t, codes, []string{"None", "None", "ConditionalCheckFailed"})

	var bins []Bin
	check(t, db.GetTx().
		Get(table.Get("Aisle", "tea").Range("Position", dynamo.Equal, 1).Project("Count")).
		Get(table.Get("Aisle", "tea").Range("Position", dynamo.Equal, 2).Project("Count")).
		All(t.Context(), &bins))
	equal(t, bins, []Bin{{Count: 149}, {Count: 48}})
}
