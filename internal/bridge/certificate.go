package bridge

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// loadCertificate returns the chain that the bridge serves, which ends in the pod's CA. It is made once for
// each pod, since a controller reads its CA only at start. Reused says that an earlier process made it.
func loadCertificate(directory string, address netip.Addr) (certificate tls.Certificate, reused bool, err error) {
	file := filepath.Join(directory, "serving.pem")
	bundle, err := os.ReadFile(file)
	reused = err == nil
	if errors.Is(err, fs.ErrNotExist) {
		if bundle, err = issue(address); err == nil {
			err = replaceFile(file, bundle, 0o600)
		}
	}
	if err != nil {
		return tls.Certificate{}, false, err
	}
	certificate, err = tls.X509KeyPair(bundle, bundle)
	return certificate, reused, err
}

// issue returns a key, its certificate and the CA. The CA's key is thrown away, so it vouches for this address alone.
func issue(address netip.Addr) ([]byte, error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, keyErr); err != nil {
		return nil, err
	}
	// They live as long as the pod, whatever its node's clock does.
	from, until := time.Unix(0, 0), time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "leaseguard-bridge-ca"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, SubjectKeyId: []byte(rand.Text()),
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "leaseguard-bridge"}, NotBefore: from, NotAfter: until, IPAddresses: []net.IP{address.AsSlice()},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	return slices.Concat(keyPEM, certificatePEM(leafDER), certificatePEM(caDER)), errors.Join(caErr, leafErr, keyErr)
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
