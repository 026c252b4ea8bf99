/* This folder's settings. */
#ifndef DYNAMO_CAPACITY_FEATURE_H
#define DYNAMO_CAPACITY_FEATURE_H

extern bool setting_enforce_capacity;
extern bool setting_track_requests;
extern int setting_metered_tables;

#endif
