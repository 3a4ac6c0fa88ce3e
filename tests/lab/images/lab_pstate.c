/*
 * A CPU frequency driver with the files of intel_pstate in its active mode, which QEMU cannot
 * emulate. It sets no frequency. The kernel's cpufreq core, and every daemon above it, are real.
 *
 * As on Intel hardware, the performance governor forces the energy preference to "performance",
 * refuses any other with EBUSY, and gives the earlier one back when it ends.
 */
#include <linux/cpu.h>
#include <linux/cpufreq.h>
#include <linux/module.h>

#define LOWEST_KHZ 400000
#define BASE_KHZ 2000000
#define TURBO_KHZ 4000000

enum { DEFAULT, PERFORMANCE, BALANCE_PERFORMANCE };
static const char *const preferences[] = {
	"default", "performance", "balance_performance", "balance_power", "power",
};

struct lab_cpu {
	int preference;
	int preference_under_powersave;
	bool performance_governor;
};

static DEFINE_PER_CPU(struct lab_cpu, lab_cpus);
static bool turbo_is_off;

static int lab_init(struct cpufreq_policy *policy)
{
	struct lab_cpu *cpu = &per_cpu(lab_cpus, policy->cpu);

	cpu->preference = BALANCE_PERFORMANCE;
	policy->driver_data = cpu;
	policy->min = policy->cpuinfo.min_freq = LOWEST_KHZ;
	policy->max = policy->cpuinfo.max_freq = TURBO_KHZ;
	policy->policy = CPUFREQ_POLICY_POWERSAVE;
	return 0;
}

static int lab_verify(struct cpufreq_policy_data *limits)
{
	cpufreq_verify_within_limits(limits, LOWEST_KHZ, turbo_is_off ? BASE_KHZ : TURBO_KHZ);
	return 0;
}

static int lab_set_policy(struct cpufreq_policy *policy)
{
	struct lab_cpu *cpu = policy->driver_data;
	bool performance = policy->policy == CPUFREQ_POLICY_PERFORMANCE;

	if (performance && !cpu->performance_governor) {
		cpu->preference_under_powersave = cpu->preference;
		cpu->preference = PERFORMANCE;
	} else if (!performance && cpu->performance_governor) {
		cpu->preference = cpu->preference_under_powersave;
	}
	cpu->performance_governor = performance;
	return 0;
}

static unsigned int lab_get(unsigned int cpu)
{
	return BASE_KHZ;
}

static ssize_t show_energy_performance_preference(struct cpufreq_policy *policy, char *text)
{
	struct lab_cpu *cpu = policy->driver_data;

	return sysfs_emit(text, "%s\n", preferences[cpu->preference]);
}

static ssize_t store_energy_performance_preference(struct cpufreq_policy *policy,
						   const char *text, size_t length)
{
	struct lab_cpu *cpu = policy->driver_data;
	int wanted = sysfs_match_string(preferences, text);

	if (wanted < 0)
		return wanted;
	if (cpu->performance_governor && wanted != PERFORMANCE)
		return -EBUSY;
	cpu->preference = wanted == DEFAULT ? BALANCE_PERFORMANCE : wanted;
	return length;
}

static ssize_t show_energy_performance_available_preferences(struct cpufreq_policy *policy,
							     char *text)
{
	return sysfs_emit(text, "default performance balance_performance balance_power power\n");
}

cpufreq_freq_attr_rw(energy_performance_preference);
cpufreq_freq_attr_ro(energy_performance_available_preferences);
static struct freq_attr *policy_files[] = {
	&energy_performance_preference, &energy_performance_available_preferences, NULL,
};

static ssize_t status_show(struct kobject *folder, struct kobj_attribute *file, char *text)
{
	return sysfs_emit(text, "active\n");
}

static ssize_t no_turbo_show(struct kobject *folder, struct kobj_attribute *file, char *text)
{
	return sysfs_emit(text, "%d\n", turbo_is_off);
}

static ssize_t no_turbo_store(struct kobject *folder, struct kobj_attribute *file,
			      const char *text, size_t length)
{
	int cpu;

	if (kstrtobool(text, &turbo_is_off))
		return -EINVAL;
	for_each_online_cpu(cpu)
		cpufreq_update_policy(cpu);
	return length;
}

static struct kobj_attribute status_file = __ATTR_RO(status);
static struct kobj_attribute no_turbo_file = __ATTR_RW(no_turbo);
static const struct attribute *driver_files[] = { &status_file.attr, &no_turbo_file.attr, NULL };

static struct cpufreq_driver driver = {
	.name = "intel_pstate",
	.flags = CPUFREQ_CONST_LOOPS,
	.init = lab_init,
	.verify = lab_verify,
	.setpolicy = lab_set_policy,
	.get = lab_get,
	.attr = policy_files,
};

static int __init lab_pstate_start(void)
{
	struct device *cpus = bus_get_dev_root(&cpu_subsys);
	struct kobject *folder = kobject_create_and_add("intel_pstate", &cpus->kobj);
	int error;

	put_device(cpus);
	if (!folder)
		return -ENOMEM;
	error = sysfs_create_files(folder, driver_files);
	if (error)
		return error;
	return cpufreq_register_driver(&driver);
}

module_init(lab_pstate_start);
MODULE_DESCRIPTION("The files of intel_pstate, for a test guest");
MODULE_LICENSE("Dual MIT/GPL");
