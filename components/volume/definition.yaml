description: Storage that the tenant's other components mount by name. Removing it never deletes its data.
lifecycle: data
