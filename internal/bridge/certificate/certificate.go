// Package certificate makes the certificate that one pod's bridge serves.
package certificate

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

// Issue returns a key with its chain, and the CA alone. The CA's key is thrown away, so it vouches for this address alone.
func Issue(address netip.Addr) (serving, authority []byte, err error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, keyErr); err != nil {
		return nil, nil, err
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
	return slices.Concat(keyPEM, certificatePEM(leafDER), certificatePEM(caDER)), certificatePEM(caDER), errors.Join(caErr, leafErr, keyErr)
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
