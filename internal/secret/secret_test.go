package secret

import (
	"os/exec"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"highwater/internal/text"
)

func TestANameOrAFormGivesASecretAway(t *testing.T) {
	for command, want := range map[string]string{
		"./pay --token=hunter2 -v":                              "./pay --token=(secret:TOKEN) -v",
		"./pay --api-key hunter2":                               "./pay --api-key (secret:API_KEY)",
		"./pay --password \\\n  hunter2":                        "./pay --password \\\n  (secret:PASSWORD)",
		"./pay '--token=hunter2 x'\\''y' -v":                    "./pay '--token=(secret:TOKEN)' -v",
		"./pay --pin=1 -n 1":                                    "./pay --pin=(secret:PIN) -n 1",
		"export PW=hunter2; echo hunter2":                       "export PW=(secret:PW); echo (secret:PW)",
		`PGPASSWORD="hunter2 \" x" psql`:                        `PGPASSWORD="(secret:PGPASSWORD)" psql`,
		"echo ${DB_PASS:-hunter2}":                              "echo ${DB_PASS:-(secret:DB_PASS)}",
		"kcat -X sasl.password=hunter2 -L":                      "kcat -X sasl.password=(secret:SASL_PASSWORD) -L",
		"java -DclientSecret=hunter2":                           "java -DclientSecret=(secret:DCLIENTSECRET)",
		`["--password", "hunter2", "--auth", "-v"]`:             `["--password", "(secret:PASSWORD)", "--auth", "-v"]`,
		`PW=hun'ter 2'\!; echo "hunter 2!"`:                     `PW=(secret:PW); echo "(secret:PW)"`,
		"SHOP_KEY=hunter2 curl -H 'authorization: hunter'":      "SHOP_KEY=(secret:SHOP_KEY) curl -H 'authorization: (secret:AUTHORIZATION)'",
		"keytool -storepass hunter2":                            "keytool -storepass (secret:STOREPASS)",
		"A=[password=hunter2],B=[password=hunter3,x=1]":         "A=[password=(secret:PASSWORD)],B=[password=(secret:PASSWORD_2),x=1]",
		`sasl.jaas.config=a.PlainLoginModule password="hunt2";`: `sasl.jaas.config=a.PlainLoginModule password="(secret:PASSWORD)";`,
		`"required user_bob=\"hunter2\";"`:                      `"required user_bob=\"(secret:PASSWORD)\";"`,
		"curl -u admin:hunter2 host":                            "curl -u admin:(secret:PASSWORD) host",
		"curl -H 'Authorization: Basic aHVudGVyMg==' host":      "curl -H 'Authorization: Basic (secret:AUTHORIZATION)' host",
		"psql postgres://bob:hun@ter2@db/x":                     "psql postgres://bob:(secret:URL_PASSWORD)@db/x",
		"curl 'http://host/?access_token=hunter2&a=b'":          "curl 'http://host/?access_token=(secret:ACCESS_TOKEN)&a=b'",
		`{"password": "hunter", "a": 1}`:                        `{"password": "(secret:PASSWORD)", "a": 1}`,
		"db:\n  password: hunter\n":                             "db:\n  password: (secret:PASSWORD)\n",
		"-----BEGIN PRIVATE KEY-----\nMIIB\nAQ==\n-----END":     "-----BEGIN PRIVATE KEY-----\n(secret:PRIVATE_KEY)\n-----END",
	} {
		var s Set
		s.Learn(command)
		NewWithT(t).Expect(s.Hide(command)).To(Equal(want))
		NewWithT(t).Expect(s.Hide(want)).To(Equal(want), "hiding twice")
	}
}

func TestWhatOnlyTellsOfASecretStays(t *testing.T) {
	for _, command := range []string{
		`kcat -X sasl.password="$PASSWORD" -k key -X ssl.key.location=/a`, "PW=$(cat file)", "--add-config [password=<new password>]",
		"./pay --token-file /a --password-stdin -v", "psql --no-password db", "ssl.client.auth=required", "delegation.token.max.lifetime.ms=5",
		"the token: it has expired", "docker run -u 1000:1000 image", "PWD=/a", "http://host:9092/a@b", "--property parse.key=true",
		"tokens: {replicas: [1]}", "ssl.key.password = null", "./pay --auth --verbose", `PW="a$(rm b)"`, `echo "--token=";rm a;echo ""`,
	} {
		NewWithT(t).Expect(new(Set).Hide(command)).To(Equal(command))
	}
}

func TestAnEchoIsHiddenUnlessTheValueIsCommon(t *testing.T) {
	for name, value := range map[string]string{"MY_SECRET": "inherited", "HOME": "/home/somebody", "A": "mysql://a:in-a-url@b", "USE_TOKEN": "true"} {
		t.Setenv(name, value)
	}
	g, s := NewWithT(t), FromEnvironment()
	g.Expect(s.HideSetting("cleanup.policy", "inherited")).To(Equal("inherited"))
	g.Expect(s.HideSetting("ssl.key.password", "x")).To(Equal("(secret:SSL_KEY_PASSWORD)"))
	g.Expect(s.AddVariable("N", "1")).To(Equal("(secret:N)"))
	g.Expect(s.AddVariable("N", "2")).To(Equal("(secret:N_2)"))
	s.AddVariable("TOPIC", "orders")
	s.AddVariable("ANY", `a "long" one`)
	s.Add("SHORT", "secret")
	const printed = `1 2 orders true /home/somebody secrets: secret xinherited in-a-url "a \"long\" one" a+%22long%22+one` + "\n"
	const want = `1 2 orders true /home/somebody secrets: (secret:SHORT) x(secret:MY_SECRET) (secret:URL_PASSWORD) "(secret:ANY)" (secret:ANY)` + "\n"
	g.Expect(s.Hide(printed)).To(Equal(want))
	g.Expect(s.Hide(want)).To(Equal(want))
	var copied strings.Builder
	g.Expect(s.Copy(&copied, strings.NewReader(printed+"inherited"))).To(Succeed())
	g.Expect(copied.String()).To(Equal(want + "(secret:MY_SECRET)"))
}

func TestARevealedValueReachesTheCommandAsItIs(t *testing.T) {
	const value = "a 'b' \"c\" $d `e` \\ ;"
	var s Set
	command := "printf %s " + text.ShellQuote("--token="+value)
	s.Learn(command)
	for hidden, want := range map[string]string{
		s.Hide(command): "--token=" + value, "printf %s (secret:TOKEN)": value, "# it's\nprintf %s \"'(secret:TOKEN)\"": "'" + value,
	} {
		printed, err := exec.Command("/bin/sh", "-c", RevealInCommand(hidden, func(name string) string { return s.values[name] })).Output()
		NewWithT(t).Expect(string(printed), err).To(Equal(want), hidden)
	}
}
