// Reads each table named on standard input, with credentials from the SDK's default chain.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

// dialLoopback keeps a mistake in the environment from sending a token to AWS.
func dialLoopback(ctx context.Context, network, address string) (net.Conn, error) {
	if !strings.HasPrefix(address, "127.0.0.1:") {
		return nil, fmt.Errorf("%s is not on loopback", address)
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func main() {
	ctx := context.Background()
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(options *http.Transport) {
		options.DialContext = dialLoopback
	})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(transport))
	if err != nil {
		log.Fatal(err)
	}
	client := dynamodb.NewFromConfig(settings)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		table := lines.Text()
		page, err := client.Scan(ctx, &dynamodb.ScanInput{TableName: &table})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(page.Count)
	}
}
