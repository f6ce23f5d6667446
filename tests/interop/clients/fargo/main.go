// A service that uses hudl/fargo. Usage: fargo URL PORT LEASE_SECONDS xml|json
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hudl/fargo"
)

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func parseInt(text string) int {
	value, err := strconv.Atoi(text)
	exitOnError(err)
	return value
}

// getDiscoveredServices returns the URLs of the UP instances by app name.
// fargo has no cache, so each call queries the registry.
func getDiscoveredServices(eureka *fargo.EurekaConnection) (map[string][]string, error) {
	apps, err := eureka.GetApps()
	if err != nil {
		return nil, err
	}
	addresses := map[string][]string{}
	for name, app := range apps {
		if err := app.ParseAllMetadata(); err != nil {
			return nil, err
		}
		name = strings.ToLower(name)
		for _, instance := range app.Instances {
			if instance.Status == fargo.UP {
				address := fmt.Sprintf("http://%s:%d", instance.HostName, instance.Port)
				addresses[name] = append(addresses[name], address)
			}
		}
	}
	return addresses, nil
}

// renewLease sends a heartbeat and re-registers on a 404, which fargo does not do itself.
func renewLease(eureka *fargo.EurekaConnection, localInstance *fargo.Instance) error {
	err := eureka.HeartBeatInstance(localInstance)
	if code, _ := fargo.HTTPResponseStatusCode(err); code == http.StatusNotFound {
		return eureka.ReregisterInstance(localInstance)
	}
	return err
}

func main() {
	url, port, leaseSeconds, format := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	eureka := fargo.NewConn(url)
	eureka.UseJson = format == "json"
	localInstance := &fargo.Instance{
		App:            "DRIVER",
		HostName:       "localhost",
		IPAddr:         "127.0.0.1",
		Port:           parseInt(port),
		PortEnabled:    true,
		VipAddress:     "driver",
		Status:         fargo.UP,
		DataCenterInfo: fargo.DataCenterInfo{Name: fargo.MyOwn},
		LeaseInfo:      fargo.LeaseInfo{RenewalIntervalInSecs: 1, DurationInSecs: int32(parseInt(leaseSeconds))},
	}
	stopSignals := make(chan os.Signal, 1)
	signal.Notify(stopSignals, syscall.SIGTERM)
	exitOnError(eureka.RegisterInstance(localInstance))

	http.HandleFunc("/seen", func(writer http.ResponseWriter, _ *http.Request) {
		if addresses, err := getDiscoveredServices(&eureka); err != nil {
			http.Error(writer, err.Error(), http.StatusBadGateway)
		} else if err := json.NewEncoder(writer).Encode(addresses); err != nil {
			log.Print(err)
		}
	})
	go func() { exitOnError(http.ListenAndServe("127.0.0.1:"+port, nil)) }()

	for heartbeatTicks := time.Tick(time.Second); ; {
		select {
		case <-heartbeatTicks:
			if err := renewLease(&eureka, localInstance); err != nil {
				log.Print(err)
			}
		case <-stopSignals:
			exitOnError(eureka.DeregisterInstance(localInstance))
			return
		}
	}
}
