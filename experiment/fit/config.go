package fit

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forage-rl/forage/agent"
	"github.com/forage-rl/forage/algos/bc"
	"github.com/forage-rl/forage/experiment/manifest"
	"github.com/forage-rl/forage/internal/config"
	"github.com/forage-rl/forage/internal/keypath"
	"github.com/forage-rl/forage/internal/suggest"
	"github.com/forage-rl/forage/torch"
)

// Config is all that decides a fit. Make one with [Configure].
type Config struct {
	Effort   string  `key:"effort" help:"how many candidates are trained, how large and for how long" choices:"quick|standard|thorough"`
	Seed     int64   `key:"seed" help:"decides all that is random" min:"0"`
	Discount float64 `key:"discount" help:"γ of the returns that are compared (0: to suit the log)" min:"0" below:"1"`
	History  int     `key:"history" help:"how many of the latest observations a policy may see (0: as many as help to predict the log)" min:"0" max:"64"`
	Steps    int64   `key:"steps" help:"updates of a candidate that goes all the way, and at most of an estimator (0: the effort's)" min:"0" max:"1e12"`
	Episodes int     `key:"eval.episodes" help:"with an environment, the episodes on which each candidate is evaluated there" min:"2"`
	Drift    string  `key:"drift" help:"what to do if an action seems to offset a disturbance that is not logged" choices:"stop|ignore" resume:"free"`
	Device   string  `key:"device" help:"auto, cpu, cuda or cuda:N" resume:"free"`

	Slurm struct {
		Options struct {
			All map[string]any `key:"*" help:"options of sbatch, as in slurm.options.partition=gpu"`
		} `key:"options"`
		Setup []string `key:"setup" help:"shell lines that each Slurm job runs first"`
	} `key:"slurm" resume:"free"`

	// Out is the fit's folder. The default is runs/NAME for the data NAME.csv.
	Out string
	// Force starts afresh in a folder that holds another fit, and allows one that holds other files.
	Force bool
	// Jobs is how many candidates are trained or judged at once. The default is one for each core or GPU.
	Jobs int
	// OnSlurm has Slurm train the candidates. They are still judged by this process.
	OnSlurm bool
	// Program is what runs "train". The default is this program, whose main must call cli.Main.
	Program string
	// Progress is told what is going on. It may be nil.
	Progress io.Writer

	run    *agent.Config // holds the keys that every candidate shares
	shared config.Values // those of them that were given
}

// sharedKeys are those of train that fit takes too. One that ends in a dot stands for all under it.
var sharedKeys = []string{"data", "env", "data.", "env.", "action.", "encoder", "encoder.", "eval.max_steps"}

func isShared(key string) bool {
	return slices.ContainsFunc(sharedKeys, func(k string) bool { return k == key || strings.HasSuffix(k, ".") && strings.HasPrefix(key, k) })
}

func defaultConfig() *Config {
	return &Config{Effort: "standard", Episodes: 20, Drift: "stop", Device: string(torch.Auto)}
}

// Help lists the keys of fit itself.
func Help() string { return defaultConfig().schema().Help() }

func (c *Config) schema() *config.Schema { return config.Bind(config.Section{Struct: c}) }

// Configure returns the fit that some key=value pairs describe. Beside the keys of [Config] they may be data and env,
// and those of train for the encoder, or under "data.", "env." and "action.".
func Configure(settings agent.Settings) (*Config, error) {
	list, parsed := settings.(config.Settings)
	if !parsed {
		var err error
		if list, err = config.ParseArgs(settings.Pairs()); err != nil {
			return nil, err
		}
	}
	c := defaultConfig()
	rest, err := c.schema().ApplyKnown(list)
	if err != nil {
		return nil, err
	}
	for _, setting := range rest {
		if !isShared(setting.Key) {
			return nil, fmt.Errorf("%s: %w; to set a learner's own keys, use train or a sweep", setting.Place, suggest.Unknown("key", setting.Key, c.schema().Keys()))
		}
	}
	rest = slices.Insert(rest, 0, config.New("data.bad_rows", "blanks", "fit's defaults"))
	if c.run, err = agent.Configure(bc.Algorithm, rest); err != nil {
		return nil, err
	}
	if len(c.run.Data) == 0 {
		return nil, errors.New("fit needs a log; name it with --data")
	}
	c.Out = filepath.Join("runs", manifest.TaskName(c.run.Data[:1], ""))
	c.shared, err = c.sharedValues(rest)
	return c, errors.Join(err, torch.Device(c.Device).Validate())
}

// sharedValues makes paths absolute, since a sweep takes them from its file's folder.
func (c *Config) sharedValues(given config.Settings) (_ config.Values, err error) {
	absolute := func(path string) string {
		whole, failed := filepath.Abs(path)
		err = errors.Join(err, failed)
		return whole
	}
	all, values := c.run.Values(), config.Values{}
	paths := config.Bind(config.Section{Prefix: "env.", Struct: c.run.EnvOptions}, config.Section{Struct: &c.run.Vision}).Paths()
	for _, setting := range given {
		values[setting.Key] = all[setting.Key]
		if pattern, isPath := paths[setting.Key]; isPath {
			values[setting.Key] = mapText(all[setting.Key], func(item string) string {
				if !keypath.Exists(item, pattern) {
					return item // Such as the name of a built-in layout.
				}
				return absolute(item)
			})
		}
	}
	values["data"] = mapText(all["data"], absolute)
	return values, err
}

// mapText changes a text, or each in lists of them.
func mapText(value any, change func(string) string) any {
	switch v := value.(type) {
	case string:
		return change(v)
	case []any:
		changed := make([]any, len(v))
		for i, item := range v {
			changed[i] = mapText(item, change)
		}
		return changed
	}
	return value
}

// identity returns the settings that a fit must keep in order to continue. The data is known by its hashes instead.
func (c *Config) identity() config.Values {
	values, schema := config.Values{}, c.schema()
	for key, value := range schema.Values() {
		if !schema.Free(key) && !strings.HasPrefix(key, "slurm.") {
			values[key] = value
		}
	}
	for key, value := range c.shared {
		values[key] = mapText(value, keypath.Shorten)
	}
	delete(values, "data")
	return values
}
