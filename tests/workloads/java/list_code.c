// SPDX-License-Identifier: BSD-2-Clause
/*
 * The oracle for JVMs that write no perf map. Each time that this agent is attached, it lists the
 * compiled methods in the file "listed", as JVMTI tells them.
 */
#include <jvmti.h>
#include <pthread.h>
#include <stdio.h>

static FILE *listing;
static pthread_t lister;

static void on_method(jvmtiEnv *jvmti, jmethodID method, jint size, const void *start,
		      jint nr_locations, const jvmtiAddrLocationMap *locations, const void *details)
{
	char *class_name, *name, *signature;
	jclass class;

	if (pthread_equal(pthread_self(), lister) &&
	    !(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) &&
	    !(*jvmti)->GetClassSignature(jvmti, class, &class_name, NULL) &&
	    !(*jvmti)->GetMethodName(jvmti, method, &name, &signature, NULL))
		fprintf(listing, "%p %d %s %s %s\n", start, size, class_name, name, signature);
}

static void list(jvmtiEnv *jvmti)
{
	listing = fopen("listing", "w");
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD,
					   NULL);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_COMPILED_METHOD_LOAD,
					   NULL);
	fclose(listing);
	rename("listing", "listed");
}

JNIEXPORT jint Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	jvmtiEnv *jvmti;

	lister = pthread_self();
	if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0))
		return JNI_ERR;
	(*jvmti)->AddCapabilities(
		jvmti, &(jvmtiCapabilities){ .can_generate_compiled_method_load_events = 1 });
	(*jvmti)->SetEventCallbacks(jvmti,
				    &(jvmtiEventCallbacks){ .CompiledMethodLoad = on_method },
				    sizeof(jvmtiEventCallbacks));
	list(jvmti);
	(*jvmti)->DisposeEnvironment(jvmti);
	return JNI_OK;
}
